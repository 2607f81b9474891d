"""Where the bundled icons, themes and prompts are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent


def resource(name: str) -> Path:
    # A wheel holds them inside the package; a checkout keeps them at its top level.
    installed = _PACKAGE / "resources"
    return (installed if installed.is_dir() else _PACKAGE.parent.parent / "resources") / name
