"""Where the prices of models come from."""
