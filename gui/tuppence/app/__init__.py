"""The one API that the window and the terminal share."""
