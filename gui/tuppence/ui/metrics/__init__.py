"""The panel of figures beside the chat."""
