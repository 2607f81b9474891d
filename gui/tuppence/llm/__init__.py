"""Providers, models and the executor that makes one model call."""
