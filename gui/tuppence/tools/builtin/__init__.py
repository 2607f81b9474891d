"""The tools that come with Tuppence."""
