"""Cashew on this machine: its health, its cron jobs and its service unit."""
