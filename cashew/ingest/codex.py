"""The reader of Codex CLI's sessions, under the name by which other programs import it."""

from cashew import clients
from cashew.ingest.logs import client_reader

READER = client_reader(clients.load("codex"))
