"""What belongs to a project: its trust and its grants."""
