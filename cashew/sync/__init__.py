"""Moving memories between brains: exports, merging, backups and the git remote."""
