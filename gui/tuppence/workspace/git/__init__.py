"""Reads git repositories: their config, index, history and ignore rules."""
