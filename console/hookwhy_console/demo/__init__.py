"""A scripted coding session, played through the real pipeline."""
