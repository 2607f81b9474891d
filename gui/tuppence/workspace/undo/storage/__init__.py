"""Undo's database, and the records that it holds."""
