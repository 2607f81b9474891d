"""The tab for agents and commands."""
