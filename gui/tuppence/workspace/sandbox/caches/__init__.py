"""The lasting caches that a project's sandboxed commands have in place of the user's own."""
