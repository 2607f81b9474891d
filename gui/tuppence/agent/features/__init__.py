"""Features that are installed into an agent."""
