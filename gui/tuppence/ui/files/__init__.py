"""The Files tab: a tree of the chat's folder, and a viewer."""
