"""How figures, status and code are shown, for the window and the terminal alike."""
