"""Moving memories between brains, and out to other programs."""
