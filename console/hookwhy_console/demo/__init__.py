"""The demo: made-up agents that run real hooks and real workers through the real pipeline."""
