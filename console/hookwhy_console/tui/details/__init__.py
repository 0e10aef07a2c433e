"""What the detail pane says about each kind of record."""
