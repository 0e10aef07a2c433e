"""Supervising a process through its start-up, and writing its diagnostic."""
