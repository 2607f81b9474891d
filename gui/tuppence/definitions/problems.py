"""Why a definition file cannot be used."""


class DefinitionError(Exception):
    """Its text is a sentence about the file, and says what to change."""
