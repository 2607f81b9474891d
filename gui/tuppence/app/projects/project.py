"""A project owns rules, trust and spend. It is known by the path that the user opened."""

from pathlib import Path

from tuppence.core.errors import SettingsError
from tuppence.core.text import well_formed


def project_folder(path: Path) -> Path:
    folder = path.expanduser().resolve()
    if well_formed(str(folder)) != str(folder):
        raise SettingsError(f"The name of {well_formed(str(folder))} is not valid text. Rename the folder.")
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Choose the folder of your project.")
    return folder
