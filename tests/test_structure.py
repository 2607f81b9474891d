"""Rules on the shape of the source that import-linter cannot check."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent


def modules(pattern):
    found = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in ROOT.glob(pattern)}
    assert found
    return found


def test_no_public_class_name_repeats():
    homes = defaultdict(list)
    for path, module in modules("gui/**/*.py").items():
        for node in module.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_each_folder_says_what_it_is_for():
    source = modules("gui/tuppence/**/*.py")
    described = {it.parent for it in source if it.name == "__init__.py" and ast.get_docstring(source[it])}
    assert {path.parent for path in source} - described == set()


def test_no_test_module_imports_another():
    imports = [
        (path, name)
        for path, module in modules("tests/**/test_*.py").items()
        for node in ast.walk(module)
        if isinstance(node, ast.ImportFrom)
        for name in (f"{node.module}.{it.name}" for it in node.names)
    ]
    assert [it for it in imports if it[1].startswith("tests.") and ".test_" in it[1]] == []
