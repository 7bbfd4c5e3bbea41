"""What a reader is shown of the brain: lists, details, cards and the map."""
