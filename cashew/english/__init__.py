"""Every rule about English wording. These are pure functions, and know nothing of the brain."""
