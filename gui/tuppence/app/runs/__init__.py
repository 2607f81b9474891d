"""Builds, runs and saves one run of a chat."""
