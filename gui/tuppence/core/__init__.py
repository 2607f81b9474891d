"""Plain data shared by every layer: messages, usage, events and errors."""
