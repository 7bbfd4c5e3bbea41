"""The agents that Cashew works inside."""
