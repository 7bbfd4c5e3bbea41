"""Cashew inside other programs: Claude Code, MCP clients, Hermes, cron and service managers."""
