"""config.toml and credentials."""
