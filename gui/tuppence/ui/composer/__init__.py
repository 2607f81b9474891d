"""Where the user writes, and chooses the project, model and mode."""
