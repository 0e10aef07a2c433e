"""Running hooks without their agent: on recorded events (replay) and on made-up ones (try)."""
