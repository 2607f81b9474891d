"""Chats and the ledger, in SQLite."""
