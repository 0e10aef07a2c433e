"""Supervising a process through its start-up."""
