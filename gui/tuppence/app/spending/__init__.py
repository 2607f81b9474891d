"""What calls cost: caps, estimates and reports."""
