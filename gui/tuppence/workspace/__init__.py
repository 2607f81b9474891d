"""The user's disk: paths, text files and permissions."""
