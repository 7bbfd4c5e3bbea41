"""A terminal chat with an LLM that remembers."""
