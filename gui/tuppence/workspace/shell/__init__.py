"""Runs commands. What starts a process is imported only with the first command."""
