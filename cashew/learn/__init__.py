"""Everything that asks an LLM what to keep."""
