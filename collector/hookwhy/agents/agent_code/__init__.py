"""agent-code."""
