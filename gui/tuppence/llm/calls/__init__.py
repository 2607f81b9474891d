"""The parts of one model call: its prompt, its reply and its failures."""
