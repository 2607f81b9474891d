"""Turns what happens in the engine into Qt signals."""
