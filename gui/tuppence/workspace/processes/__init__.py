"""Starts and ends child processes, and gives them an environment and a temp folder."""
