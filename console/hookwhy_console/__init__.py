"""hookwhy's front ends."""
