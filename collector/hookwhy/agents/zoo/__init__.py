"""Zoo Code."""
