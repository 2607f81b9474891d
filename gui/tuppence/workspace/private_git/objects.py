"""Takes new objects into the real repository. Each is hashed again, so that none can pose as another."""

import hashlib
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from tuppence.workspace.git.program import git
from tuppence.workspace.private_git.untrusted import files_in

_LOOSE = re.compile(r"objects/([0-9a-f]{2})/([0-9a-f]{38}|[0-9a-f]{62})")
_PACK = re.compile(r"objects/pack/pack-[0-9a-f]+\.pack")
_LARGE = re.compile(r"lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/([0-9a-f]{64})")
_CHUNK_BYTES = 1 << 20


def take_objects(copy: Path, top: Path, common: Path, taken: set[str]) -> None:
    """`taken` names those that are in the real repository already, and is added to."""

    def is_wanted(name: str) -> bool:
        return name.startswith(("objects/", "lfs/")) and name not in taken

    for name, file in files_in(copy, is_wanted):
        if loose := _LOOSE.fullmatch(name):
            id = loose[1] + loose[2]
            is_whole = _copy_checked(file, common / name, id, partial(_inflated, zlib.decompressobj()))
        elif large := _LARGE.fullmatch(name):
            is_whole = _copy_checked(file, common / name, large[1], lambda chunk: iter([chunk]))
        else:
            is_whole = bool(_PACK.fullmatch(name) and git(top, "index-pack", "--stdin", given=file))
        if is_whole:
            taken.add(name)


def _copy_checked(file: BinaryIO, target: Path, id: str, content: Callable[[bytes], Iterator[bytes]]) -> bool:
    if target.exists():
        return True
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.new("sha1" if len(id) == 40 else "sha256")
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix="tmp_obj_", delete=False) as new:
        try:
            while chunk := file.read(_CHUNK_BYTES):
                new.write(chunk)
                for part in content(chunk):
                    digest.update(part)
            new.close()
            if digest.hexdigest() == id:
                os.chmod(new.name, 0o444)
                os.replace(new.name, target)
        except zlib.error:
            pass
        finally:
            Path(new.name).unlink(missing_ok=True)
    return target.exists()


def _inflated(inflater: "zlib._Decompress", chunk: bytes) -> Iterator[bytes]:
    while part := inflater.decompress(chunk, _CHUNK_BYTES):
        yield part
        chunk = inflater.unconsumed_tail
    if inflater.unused_data:
        raise zlib.error("bytes after the end")
