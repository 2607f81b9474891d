"""The user's providers: their models, connections and keys."""
