"""Tells a harmless new repository from one that would make git run a program."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from tuppence.workspace.git.config import Settings, git_folders, parsed
from tuppence.workspace.sandbox.set_aside import MARK

# Git has dozens of settings that name a program, and gains more, so the harmless ones are listed.
_HARMLESS_KEY = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
    r"|autocrlf|eol|safecrlf|quotepath|sparsecheckout|sparsecheckoutcone)"
    r"|user\.(name|email)|init\.defaultbranch|(commit|tag)\.gpgsign|pull\.(rebase|ff)|push\.default"
    r"|(gc|maintenance)\.auto|(advice|color)\.\w+|extensions\.(objectformat|refstorage)|lfs\.repositoryformatversion"
    r"|branch\.[\w./-]+\.(remote|merge|rebase)|remote\.[\w./-]+\.(url|fetch|mirror)|submodule\.[\w./-]+\.(url|active)"
)
# No option, and no `ext::` address, which is a command.
_HARMLESS_VALUE = re.compile(r'(?!-|.*::)[^"\\\x00-\x1f]*')
_LARGEST_CONFIG = 100_000


def is_repository(path: Path) -> bool:
    return path.name == ".git" or (path / "HEAD").is_file()


def hazards(marker: Path, folder: Path, is_known: Callable[[Path], bool]) -> Iterator[Path]:
    """What to set aside. `marker` is a `.git` or a bare repository. Known repositories are the user's."""
    own, common = (Path(os.path.realpath(it)) for it in git_folders(marker))
    if not (is_known(own) or own.is_relative_to(folder)):
        yield marker
    elif not (is_known(common) or common.is_relative_to(folder)):
        yield own / "commondir"
    for git_folder in dict.fromkeys((own, common)):
        if git_folder.is_relative_to(folder) and not is_known(git_folder):
            yield from _hazards_in(git_folder, folder)


def harmless_part(config: Path) -> bytes:
    """The harmless settings of a repository's config, so that it still works. Empty for other files."""
    is_config = config.name == "config" and is_repository(config.parent)
    lines = []
    for key, value in filter(_is_harmless, (is_config and _settings_in(config)) or ()):
        section, _, rest = key.partition(".")
        subsection, _, name = rest.rpartition(".")
        header = f'{section} "{subsection}"' if subsection else section
        lines.append(f'[{header}]\n\t{name} = "{value}"\n')
    return "".join(lines).encode(errors="surrogateescape")


def _hazards_in(git_folder: Path, folder: Path) -> Iterator[Path]:
    if os.path.lexists(config := git_folder / "config"):
        settings = _settings_in(config)
        if settings is None or not all(map(_is_harmless, settings)):
            yield config
    if (hooks := git_folder / "hooks").is_dir() and not hooks.is_symlink():
        yield from (it for it in hooks.iterdir() if "." not in it.name)  # no hook's name has a dot
    todo = git_folder / "rebase-merge/git-rebase-todo"
    if todo.is_file() and re.search(rb"(?m)^\s*(x|exec)\s", _start(todo)):
        yield todo
    if (lenders := git_folder / "objects/info/alternates").is_file():
        named = (git_folder / "objects" / it for it in os.fsdecode(_start(lenders)).splitlines())
        if not all(Path(os.path.realpath(it)).is_relative_to(folder) for it in named):
            yield lenders  # the sandbox shows the repositories that this one borrows from
    # Git and Tuppence write here outside the sandbox, and would follow a link or wait on a pipe.
    pending = [git_folder]
    while pending:
        for entry in list(os.scandir(pending.pop())):
            if not entry.is_dir(follow_symlinks=False):
                yield from [Path(entry)] * (
                    not entry.is_file(follow_symlinks=False) and MARK not in entry.name
                )
            elif entry.path.startswith(f"{git_folder}/modules/") and os.path.lexists(f"{entry.path}/HEAD"):
                yield from hazards(Path(entry), folder, lambda _: False)
            else:
                pending.append(Path(entry))


def _settings_in(config: Path) -> Settings | None:
    if config.is_symlink() or not config.is_file() or config.stat().st_size > _LARGEST_CONFIG:
        return None
    return parsed(_start(config).decode(errors="surrogateescape"))


def _is_harmless(setting: tuple[str, str]) -> bool:
    return bool(_HARMLESS_KEY.fullmatch(setting[0]) and _HARMLESS_VALUE.fullmatch(setting[1]))


def _start(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(_LARGEST_CONFIG)
