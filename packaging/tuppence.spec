# PyInstaller's recipe. packaging/bundle runs it.
import runpy
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata
from PySide6.QtGui import QImageReader

packaging = Path(SPECPATH)
root, icon = packaging.parent, Path(workpath) / "tuppence.png"
drawing = QImageReader(str(root / "resources/icons/tuppence.svg"))
drawing.setScaledSize(drawing.size() * (512 / drawing.size().width()))
drawing.read().save(str(icon))

analysis = Analysis(
    [str(packaging / "bundled.py")],
    pathex=[str(root / "gui")],
    datas=[
        (str(root / "resources"), "tuppence/resources"),
        *copy_metadata("tuppence", recursive=True),
        *collect_data_files("lucide", includes=["data/*.db"]),
    ],
    # These are imported by name, when first needed.
    hiddenimports=[
        *collect_submodules("tuppence"),
        *collect_submodules("genai_prices"),
        "anyio._backends._asyncio",
        *(f"tree_sitter_{it}" for it in ("bash", "go", "javascript", "rust", "typescript")),
    ],
    excludes=["tkinter"],
    module_collection_mode={"genai_prices": "py"},  # the date of its data file is looked at
)
is_needed = runpy.run_path(str(packaging / "carried.py"))["is_needed"]
analysis.datas = [it for it in analysis.datas if is_needed(it[0])]
modules = PYZ(analysis.pure)


def program(name, console):
    picture = None if sys.platform == "linux" else str(icon)
    return EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=picture)


# On Windows a program either has a console or has none, so the window gets a program of its own.
programs = [program("tuppence", console=sys.platform != "darwin")]
programs += [program("tuppence-window", console=False)] if sys.platform == "win32" else []
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="tuppence")

if sys.platform == "darwin":
    BUNDLE(folder, name="Tuppence.app", icon=str(icon), bundle_identifier="app.tuppence.Tuppence")
if sys.platform == "linux":
    for source, place in (
        (packaging / "tuppence.desktop", "applications"),
        (packaging / "app.tuppence.Tuppence.metainfo.xml", "metainfo"),
        (root / "resources/icons/tuppence.svg", "icons/hicolor/scalable/apps"),
    ):
        (target := Path(folder.name) / "share" / place).mkdir(parents=True)
        shutil.copy(source, target)
