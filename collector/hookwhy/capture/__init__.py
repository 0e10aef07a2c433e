"""What runs beside a hook: the launcher, the tap, the witness and the spool they write."""
