"""Installing hookwhy into an agent's settings, and taking it out again."""
