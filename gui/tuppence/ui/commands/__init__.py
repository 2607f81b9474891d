"""The gallery of commands, their forms, and batches."""
