"""Turns a policy into the view of the disk that one command gets."""

import os
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.files import version_of
from tuppence.workspace.disk.folder_watch import ChangeFeed, FolderUse
from tuppence.workspace.disk.pinning import real_path
from tuppence.workspace.git.config import git_folders, obeyed_paths, repository_top
from tuppence.workspace.git.public_keys import is_public
from tuppence.workspace.permissions.rulebook import Rulebook, SandboxPolicy
from tuppence.workspace.sandbox import system, toolchains
from tuppence.workspace.sandbox.caches.hard_links import separate
from tuppence.workspace.sandbox.caches.places import show_caches
from tuppence.workspace.sandbox.caches.seeding import Seeder
from tuppence.workspace.sandbox.cleaning import cleaned_file
from tuppence.workspace.sandbox.repositories import is_repository
from tuppence.workspace.sandbox.scanner import GuardedPaths, GuardedPathScanner, TooLargeError, is_secret
from tuppence.workspace.sandbox.secret_files import show_secret_files
from tuppence.workspace.sandbox.view import Right, View

# These stay hidden in a folder that the user allows. Profiles and histories are where people export keys.
_SECRET_IN_HOME = (
    ".bash_history", ".bash_profile", ".bashrc", ".profile", ".zprofile", ".zsh_history", ".zshenv", ".zshrc",
    ".config/fish", ".local/share/fish", ".Xauthority",
    ".aider.conf.yml", ".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".config/github-copilot",
    ".config/io.datasette.llm", ".config/knosh", ".gemini", ".local/share/opencode", ".pi/agent/auth.json",
    ".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".cargo/credentials", ".cargo/credentials.toml",
    ".config/gh", ".config/git/credentials", ".config/glab-cli", ".config/hub", ".gem/credentials",
    ".config/containers/auth.json", ".config/doctl", ".config/gcloud", ".config/op", ".config/rclone",
    ".config/sops", ".docker", ".my.cnf", ".oci", ".s3cfg", ".terraform.d/credentials.tfrc.json", ".vault-token",
    ".local/share/keyrings", ".local/share/kwalletd", ".local/share/python_keyring", ".password-store", ".pki",
    ".config/BraveSoftware", ".config/chromium", ".config/google-chrome", ".config/microsoft-edge",
    ".config/mozilla", ".mozilla", ".thunderbird", "snap/chromium", "snap/firefox",
    "Library/Application Support/Firefox", "Library/Application Support/Google/Chrome", "Library/Cookies",
    "Library/Keychains", "Library/Safari",
)  # fmt: skip
_MOST_STANDING_FOLDERS = 5_000  # a larger folder would slow every command, so it is shown only when named
_MOST_NAMED_FOLDERS = 200_000
_MOST_UNCOVERED = 100  # mounts get slow past a few hundred


class SandboxSetup(Struct, frozen=True):
    view: View
    settings: list[str]  # in the chat's folder, as the command begins
    uncovered: dict[Path, str]  # read-only because undo has no copy, each with the reason
    checkouts_around: list[Path]  # the tops of those that hold the folder
    checkouts_inside: list[Path]
    secret: list[str]  # the files whose real content it sees only if allowed
    stand_ins: list[Path]
    revealed: list[str]  # the values in those that are allowed
    scanner: GuardedPathScanner  # of the chat's folder
    began_ns: int
    folders: list[str]  # that were searched for secret files
    packages: list[str]
    changes: ChangeFeed  # since before that search, for one reader
    unwatched: list[str]  # those of `folders` that it does not follow


class ViewBuilder:
    """One for each chat. One thread at a time may use it."""

    def __init__(self, folder: Path, own_folders: Sequence[Path]) -> None:
        self.folder, self._own_folders = folder, own_folders
        self._use = FolderUse.begin(folder)
        self._seeder = Seeder()
        self._scanners: dict[Path, GuardedPathScanner] = {}
        self._too_large: set[Path] = set()
        self._rules: Rulebook | None = None

    def build(
        self,
        policy: SandboxPolicy,
        environment: dict[str, str],
        uncovered: Mapping[Path, str],
        caches: Path,
        is_open: Callable[[str], bool] = lambda _: False,
    ) -> SandboxSetup:
        """`is_open` tells the repositories that a running command can write. They stay writable, and watched."""
        # Each run has a rulebook of its own, and other rules would have every folder listed again.
        if not (policy.rules and self._rules and policy.rules.meaning == self._rules.meaning):
            self._rules = policy.rules
        folder = self.folder
        began_ns, changes = time.time_ns(), ChangeFeed(folder)
        found = self._scan(top := self._top())
        scanner = self._scanners[top]
        settings = [it for it in self._settings_among(found) if not (it.endswith("/.git") and is_open(it))]
        # The `.git` of the folder's checkout and of the checkouts that contain it.
        above = [it for it in _markers(found) if folder.is_relative_to(it.parent)]
        repositories = [it for marker in above for it in _repository_folders(marker)]
        roots = toolchains.toolchains(environment, folder, found.venvs)
        folders = self._outside_folders(policy, environment)

        view = View({str(folder): Right.READ if policy.changes_nothing else Right.WRITE})
        view.show(system.SYSTEM_FOLDERS)
        view.lower(system.projects_in_system(folder), Right.NONE)
        view.show([top, *repositories, *roots, *folders])
        secret = self._secret_in(found)
        view.lower(hidden := {*secret, *self._secrets(folders.values(), roots)}, Right.NONE)
        view.searched = [str(top), *(str(it.resolve()) for it in folders)]
        view.public = [it for each in (found, *folders.values()) for it in each.secret if it not in hidden]
        view.rights[str(folder)] = Right.READ if policy.changes_nothing else Right.WRITE

        kept = {it: why for it, why in uncovered.items() if not any(map(it.is_relative_to, policy.writable))}
        markers = [Path(path) for path in settings if is_repository(Path(path))]
        targets = [it for marker in markers for it in git_folders(marker) if it != marker.parent]
        view.lower([*settings, *targets, *found.frozen, *_merged_into_folders(kept)], Right.READ)

        files = toolchains.settings_files(environment, folder)
        for git_folder in repositories:
            files += map(str, (git_folder / "config", *git_folder.glob("modules/*/config")))
        # A toolchain can lie in the chat's folder, so a link in it brings nothing new into view.
        files += (it for it in toolchains.settings_in(roots) if view.right_at(real_path(it)) is Right.READ)
        self._show_cleaned(view, files)
        for hook in map(real_path, toolchains.rehash_hooks(roots)):
            if view.right_at(hook) is Right.READ and sys.platform == "linux":
                view.replace(hook, b"")
        unruled = (it for it in secret if not self._is_withheld(it))
        stand_ins, revealed = show_secret_files(view, unruled, policy.real_files)
        show_caches(view, caches, environment, [*roots, *files])
        self._seeder.seed(() if policy.changes_nothing else found.locks, caches, environment)
        writable = (it for it in found.packages if view.right_at(it) is Right.WRITE)
        view.lower(separate(writable, caches), Right.READ)
        guarded = [it for it in _markers(found) if str(it) in settings or not it.is_relative_to(folder)]
        around = [it.parent for it in guarded if it in above]
        inside = [it.parent for it in guarded if it not in above and it.is_relative_to(folder)]
        searched = [it for each in (found, *folders.values()) for it in each.folders]
        unwatched = [it for each in (found, *folders.values()) for it in each.unwatched]
        watched = scanner, began_ns, searched, found.packages, changes, unwatched
        return SandboxSetup(view, settings, kept, around, inside, secret, stand_ins, revealed, *watched)

    def settings(self) -> list[str]:
        """What git or an agent would obey in the chat's folder now."""
        return self._settings_among(self._scan(self._top()))

    def _top(self) -> Path:
        """A repository that holds the home folder, as one of dotfiles does, is not shown."""
        top = repository_top(self.folder)
        return top if top and not Path.home().resolve().is_relative_to(top) else self.folder

    def _scan(self, top: Path, most_folders: float = float("inf")) -> GuardedPaths:
        if top not in self._scanners or self._scanners[top].rules is not self._rules:
            self._scanners[top] = GuardedPathScanner(top, self._rules, ChangeFeed(self.folder))
        return self._scanners[top].scan(most_folders)

    def _settings_among(self, found: GuardedPaths) -> list[str]:
        obeyed = [os.path.normpath(it) for marker in _markers(found) for it in obeyed_paths(marker)]
        paths = found.settings + [it for it in obeyed if "/.git/" not in it and os.path.exists(it)]
        return [path for path in dict.fromkeys(paths) if f"{path}/".startswith(f"{self.folder}/")]

    def _outside_folders(
        self, policy: SandboxPolicy, environment: Mapping[str, str]
    ) -> dict[Path, GuardedPaths]:
        found = {}
        for folder in (*policy.standing_folders, *toolchains.library_folders(environment, self.folder)):
            real = folder.resolve()
            if folder not in self._too_large and not Path.home().resolve().is_relative_to(real):
                try:
                    found[folder] = self._scan(real, _MOST_STANDING_FOLDERS)
                except TooLargeError:
                    self._too_large.add(folder)
        for folder in policy.named_folders:
            try:
                found[folder] = self._scan(folder.resolve(), _MOST_NAMED_FOLDERS)
            except TooLargeError:
                raise ToolError(
                    f"{folder} holds too much to check for secrets. Name a smaller folder."
                ) from None
        return found

    def _secret_in(self, found: GuardedPaths) -> list[str]:
        return [it for it in found.secret if self._is_withheld(it) or not is_public(it, self.folder)]

    def _is_withheld(self, path: str) -> bool:
        return bool(self._rules and self._rules.withholds(path))

    def _secrets(self, findings: Iterable[GuardedPaths], roots: list[str]) -> Iterator[str | Path]:
        home = Path.home()
        yield from self._own_folders
        yield from (*system.system_secrets(), *(f"{home}/{it}" for it in _SECRET_IN_HOME))
        yield from (path for found in findings for path in self._secret_in(found))
        for root in roots:
            with suppress(OSError):
                yield from _secrets_at_top(root, version_of(root))
        if self._rules:
            yield from filter(self._rules.withholds, self._rules.named_paths())

    def _show_cleaned(self, view: View, files: list[str]) -> None:
        for file in files:
            real = real_path(file)
            # A file in the chat's folder that a command may write has to be the real one.
            if view.right_at(real) is not Right.WRITE and not self._is_withheld(real):
                view.show([file])
                if (cleaned := cleaned_file(real)) is not None:
                    view.replace(real, cleaned)


def _markers(found: GuardedPaths) -> list[Path]:
    return [Path(path) for path in found.settings if path.endswith("/.git")]


def _repository_folders(marker: Path) -> list[Path]:
    """The folders with a checkout's history, including a worktree's origin and alternate object stores."""
    folders = [it for it in dict.fromkeys(git_folders(marker)) if (it / "HEAD").is_file()]
    with suppress(OSError, IndexError):
        lenders = os.fsdecode((folders[-1] / "objects/info/alternates").read_bytes()).splitlines()
        folders += [it for name in lenders if (it := folders[-1] / "objects" / name).name == "objects"]
    return folders


@lru_cache(maxsize=256)
def _secrets_at_top(root: str, _version: object) -> list[str]:
    with os.scandir(root) as entries:
        # A folder of certificates is no secret, and programs need it.
        return [it.path for it in entries if not it.name.endswith(".pem") and is_secret(it)]


def _merged_into_folders(paths: Collection[Path]) -> set[Path]:
    """Replace paths by their folders, the fullest first, until few enough remain to mount."""
    merged = set(paths)
    while len(merged) > _MOST_UNCOVERED:
        by_folder: dict[Path, list[Path]] = {}
        for path in merged:
            by_folder.setdefault(path.parent, []).append(path)
        # If each folder has one path, the deepest moves up until paths share a folder.
        for folder in sorted(by_folder, key=lambda it: (len(by_folder[it]), len(it.parts)), reverse=True):
            if len(merged) > _MOST_UNCOVERED:
                merged.difference_update(by_folder[folder])
                merged.add(folder)
    return merged
