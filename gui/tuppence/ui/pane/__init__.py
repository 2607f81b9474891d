"""The right pane and its tabs."""
