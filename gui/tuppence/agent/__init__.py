"""The loop that calls a model and runs its tools."""
