"""Which project a folder or a name means."""
