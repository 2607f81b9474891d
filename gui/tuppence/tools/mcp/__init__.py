"""Tools that MCP servers offer. Only `connection` imports the `mcp` package, which is slow to load."""
