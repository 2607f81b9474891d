"""What files hold: edits, diffs, images and attachments."""
