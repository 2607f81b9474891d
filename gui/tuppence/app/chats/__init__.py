"""Chats, and what the user can do with them."""
