"""The files that a chat changed, and undoing that."""
