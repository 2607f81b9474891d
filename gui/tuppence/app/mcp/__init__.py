"""Which MCP servers a project has, and the tools that they give a run."""
