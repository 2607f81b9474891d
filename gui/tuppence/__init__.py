"""Tuppence, a desktop coding agent."""
