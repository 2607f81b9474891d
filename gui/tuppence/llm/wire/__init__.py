"""Reads what a model server sends, in bounded memory."""
