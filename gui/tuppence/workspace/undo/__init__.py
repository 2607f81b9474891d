"""Records what runs do to files, and takes it back."""
