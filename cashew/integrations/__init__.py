"""Where release 0.1 kept the entry points. Installed commands and Hermes still import them from here."""
