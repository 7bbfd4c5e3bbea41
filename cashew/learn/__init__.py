"""The write path. Everything that enters a brain is redacted, embedded, reconciled and linked here."""
