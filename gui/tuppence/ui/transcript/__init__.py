"""The chat transcript. A model turns messages into small rows, and only rows in sight have a widget."""

from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.view import Transcript

__all__ = ["Transcript", "TranscriptModel"]
