"""Reads a file for the window's viewer."""

import os
from array import array
from io import BufferedReader
from pathlib import Path

from tuppence.app.projects.paged_text import PagedText
from tuppence.app.projects.tree import stamp_of
from tuppence.core.errors import ToolError
from tuppence.core.secrets import Masker
from tuppence.core.text import size_in_words
from tuppence.workspace.content.images import fitted_image, is_image
from tuppence.workspace.content.stand_ins import withheld_values
from tuppence.workspace.disk.files import content_of, open_regular
from tuppence.workspace.disk.protected import is_secret_path
from tuppence.workspace.disk.textfile import BinaryFileError, TextFile, blocks
from tuppence.workspace.disk.threads import in_background

LARGEST_SHOWN = 200_000_000
_LARGEST_SECRET_FILE = 1_000_000
_LONGEST_PIECE = 200_000  # the window waits while a piece is decoded or masked

Content = PagedText | bytes | str  # text, an image, or why there is nothing to show


class ViewedFile:
    def __init__(self, folder: Path, path: Path) -> None:
        self.folder, self.path = folder, path
        self._stamp: object = object()

    async def news(self, masker: Masker) -> Content | None:
        """None if the file is as it was at the last call."""
        stamp = await in_background(lambda: stamp_of(self.path))
        if stamp == self._stamp:
            return None
        content, self._stamp = await in_background(lambda: self._content(masker)), stamp
        return content

    def _content(self, masker: Masker) -> Content:
        path = Path(os.path.realpath(self.path))
        if not path.is_relative_to(os.path.realpath(self.folder)):
            return "This is a link to a place outside the project, so it is not shown."
        if os.path.isdir(path):
            return "This is a link to a folder. Open that folder in the tree."
        try:
            with BufferedReader(open_regular(path)) as file:
                size = os.fstat(file.fileno()).st_size
                if size > LARGEST_SHOWN:
                    most = size_in_words(LARGEST_SHOWN)
                    return (
                        f"This file is {size_in_words(size)}, and up to {most} is shown. Use another program."
                    )
                if is_image(path):
                    return fitted_image(path.name, file, shortest_edge=1).image
                if is_secret_path(path.parts) or is_secret_path(self.path.parts):
                    masker.hide(withheld_values(content_of(path, _LARGEST_SECRET_FILE)))
                pieces = (TextFile.decode(it).text for it in blocks(file.read, longest=_LONGEST_PIECE))
                return PagedText(masker.masked_pieces(pieces))
        except BinaryFileError:
            return f"This is a binary file of {size_in_words(size)}, so there is no text to show."
        except FileNotFoundError:
            return "This file has been moved or deleted."
        except OSError as error:
            return f"Could not read the file: {error.strerror}."
        except ToolError as error:
            return str(error)


async def matches_in(text: PagedText, wanted: str) -> "array[int]":
    return await in_background(lambda: text.find(wanted))
