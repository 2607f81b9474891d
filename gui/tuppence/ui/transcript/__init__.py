"""The chat transcript. A model turns messages into small rows, and only rows in sight have a widget."""
