"""Findings: the rules that say why something went wrong."""
