"""The Providers tab: keys, addresses and models."""
