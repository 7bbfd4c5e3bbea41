"""What a model is given unasked. `pipeline.py` decides, at every moment of a session."""
