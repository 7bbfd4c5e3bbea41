"""The user's acts on memories, and taking them back."""
