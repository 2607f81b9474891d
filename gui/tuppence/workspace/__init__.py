"""The user's disk: files, permissions, the sandbox and undo."""
