"""One module a command; each has a click `command`. A trailing underscore keeps a name from being a keyword."""
