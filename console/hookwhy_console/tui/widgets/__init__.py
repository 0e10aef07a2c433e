"""The console's own widgets. They draw what they are given, and do no I/O."""
