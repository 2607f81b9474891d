"""A project owns rules, trust and spend. It is known by the path that the user opened."""

from pathlib import Path

from tuppence.core.errors import SettingsError
from tuppence.core.text import well_formed
from tuppence.settings.folders import AppDirs


def project_folder(path: Path) -> Path:
    folder = path.expanduser().resolve()
    if well_formed(str(folder)) != str(folder):
        raise SettingsError(f"The name of {well_formed(str(folder))} is not valid text. Rename the folder.")
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Choose the folder of your project.")
    return folder


def separate_folder(path: Path, dirs: AppDirs) -> Path:
    """Refuses a folder inside Tuppence's own: tools would no longer treat the files around it as secret."""
    folder = project_folder(path)
    if any(it.is_dir() and place.samefile(it) for it in dirs.own for place in (folder, *folder.parents)):
        raise SettingsError(f"{folder} is among Tuppence's own settings and chats. Choose another folder.")
    return folder
