"""hookwhy's headless core."""
