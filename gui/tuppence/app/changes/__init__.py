"""What runs changed on disk: undo, and the settings that were set aside."""
