"""Shows a project's own caches where installers and compilers look for theirs."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from tuppence.workspace.sandbox.view import Right, View

# Tools that keep their cache in ~/.cache unless their variable is set.
_IN_SHARED = (
    "UV_CACHE_DIR", "PIP_CACHE_DIR", "POETRY_CACHE_DIR", "YARN_CACHE_FOLDER", "GOCACHE", "CCACHE_DIR",
    "ZIG_GLOBAL_CACHE_DIR", "COMPOSER_CACHE_DIR",
)  # fmt: skip
_MOVED_ON_MACOS = ("npm_config_cache", "GOMODCACHE", "MPLCONFIGDIR", "BUN_INSTALL_CACHE_DIR", *_IN_SHARED)


def usual_places(environment: Mapping[str, str]) -> dict[str, str]:
    """Each cache's place, by the name of its folder in the store. That is the variable that moves it, if any."""
    home, given = Path.home(), environment.get
    go = given("GOPATH", "").partition(os.pathsep)[0] or f"{home}/go"
    pnpm = given("PNPM_HOME") or f"{given('XDG_DATA_HOME') or home / '.local/share'}/pnpm"
    usual = {
        "XDG_CACHE_HOME": f"{home}/.cache",
        "npm_config_cache": given("NPM_CONFIG_CACHE") or f"{home}/.npm",
        "pnpm_config_store_dir": f"{pnpm}/store",
        "YARN_GLOBAL_FOLDER": f"{home}/.yarn/berry",
        "BUN_INSTALL_CACHE_DIR": f"{home}/.bun/install/cache",
        "CARGO_HOME": f"{home}/.cargo",
        "GOMODCACHE": f"{go}/pkg/mod",
        "go-sumdb": f"{go}/pkg/sumdb",
        "GRADLE_USER_HOME": f"{home}/.gradle",
        "maven": f"{home}/.m2",
        "MPLCONFIGDIR": f"{home}/.config/matplotlib",
        **dict.fromkeys(_IN_SHARED, ""),
    }
    return {name: place for name, it in usual.items() if os.path.isabs(place := given(name) or it)}


def show_caches(view: View, own: Path, environment: dict[str, str], tools: Iterable[str]) -> None:
    """`own` is the project's folder in the store. The `tools` stay in view where they lie in a cache's place."""
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform == "darwin":  # it cannot show one folder in another's place
        environment.update((name, _made(own, name)) for name in _MOVED_ON_MACOS)
        view.rights.update((os.path.realpath(environment[name]), Right.WRITE) for name in _MOVED_ON_MACOS)
        return
    places, home = usual_places(environment), os.path.realpath(Path.home())
    for name, place in places.items():
        real = view.follow(place)
        is_too_wide = f"{home}/".startswith(os.path.join(real, "")) or real == "/tmp"
        right = view.right_at(real)
        # No mount point can be made in a read-only folder.
        has_room = right is None or (right is Right.READ and os.path.isdir(real))
        if has_room and not is_too_wide and real not in view.rights:
            view.caches[real] = _made(own, name)
    # What was shown as part of a wider folder now needs a mount of its own.
    if covered := tuple(f"{it}/" for it in view.caches if view.right_at(it)):
        for tool in map(os.path.realpath, tools):
            if tool.startswith(covered) and view.right_at(tool) is Right.READ:
                view.rights[tool] = Right.READ
    # No hard link can cross from a cache to the project, and uv would warn of that at each install.
    environment.setdefault("UV_LINK_MODE", "copy")
    _point_pnpm(view, places.get("pnpm_config_store_dir", ""), environment)


def _made(own: Path, name: str) -> str:
    (folder := own / name).mkdir(exist_ok=True)
    folder.chmod(0o700)  # a command may have shut it
    return str(folder)


def _point_pnpm(view: View, store: str, environment: Mapping[str, str]) -> None:
    """Unless its settings name the store, pnpm makes one in the project, to which it can make hard links."""
    folder = os.path.realpath(f"{environment.get('XDG_CONFIG_HOME') or Path.home() / '.config'}/pnpm")
    if store and view.right_at(folder) is None:
        for name, line in (("rc", f"store-dir={store}\n"), ("config.yaml", f"storeDir: {store}\n")):
            view.replace(f"{folder}/{name}", os.fsencode(line))
