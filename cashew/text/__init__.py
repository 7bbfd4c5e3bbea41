"""Pure functions on text. Nothing here knows about the database, a model or the settings."""
