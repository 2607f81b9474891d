"""Plans an undo or a redo, carries it out, and shows changes as diffs."""
