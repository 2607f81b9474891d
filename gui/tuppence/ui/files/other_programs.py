"""What may be handed to the system to open. It would run some files, rather than show them."""

import sys
from pathlib import Path

_INERT = "c cc cfg cpp cs css gif go h hpp ini java jpeg jpg json kt log md pdf png rs rst sql toml txt webp yaml yml"
_INERT_ON_LINUX = "js jsx lua php py rb ts tsx"  # elsewhere their interpreter may be what opens them


def is_inert(path: Path) -> bool:
    """Whether the system's own program for it would only show it."""
    endings = f"{_INERT} {_INERT_ON_LINUX if sys.platform == 'linux' else ''}".split()
    try:
        return path.suffix[1:].lower() in endings and not path.lstat().st_mode & 0o111
    except OSError:
        return False


def is_plain_folder(path: Path) -> bool:
    """macOS launches a folder such as Name.app."""
    return sys.platform != "darwin" or not path.suffix
