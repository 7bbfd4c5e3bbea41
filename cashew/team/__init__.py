"""A repository's shared file of rules and facts: publishing it and following it."""
