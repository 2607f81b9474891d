"""The window. All of Qt lives here."""

import builtins

import PySide6.QtCore  # noqa: F401

# PySide hooks `import` to read each new module's source for `__feature__`, which Tuppence does not use.
builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
