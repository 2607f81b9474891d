"""Runs commands. Importing this is cheap: what starts a process is loaded with the first command."""

from tuppence.workspace.shell.jobs import Job, Outcome, Shell

__all__ = ["Job", "Outcome", "Shell"]
