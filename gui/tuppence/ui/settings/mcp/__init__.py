"""The MCP servers tab."""
