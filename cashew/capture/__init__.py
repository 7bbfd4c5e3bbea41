"""Learning from sessions: a client-neutral `Session` in, episodes and facts out."""
