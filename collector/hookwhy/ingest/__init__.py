"""The collector: it turns spool files into rows."""
