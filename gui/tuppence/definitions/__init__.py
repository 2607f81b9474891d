"""Reads agents, commands, skills and instruction files."""
