"""What runs in the measured processes. It imports little, since that would count or would hide a cost."""
