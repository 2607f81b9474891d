"""Runs commands. Importing this is cheap: what starts a process is loaded with the first command."""

from tuppence.workspace.shell.jobs import CommandResult, Job, Shell

__all__ = ["CommandResult", "Job", "Shell"]
