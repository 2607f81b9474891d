"""Copies files before a call, and finds what the call changed."""
