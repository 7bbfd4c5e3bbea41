"""Consolidation. Nine phases, each a free function; `cycle.py` runs them, and everything they do can be undone."""
