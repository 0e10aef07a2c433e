"""Reading and editing other programs' settings files without disturbing them."""
