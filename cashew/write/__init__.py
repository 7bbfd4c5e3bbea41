"""Storing: every memory enters here, is compared with those before it, and is linked to its evidence."""
