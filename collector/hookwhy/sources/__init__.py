"""History that other programs keep: agent transcripts and Weft's task log."""
