"""Finds text in the chat."""
