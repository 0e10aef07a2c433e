"""The SQLite store: its schema, its queries and the filter language."""
