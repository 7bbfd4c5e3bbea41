"""The warm daemon: one line of JSON each way over an owner-only unix socket."""
