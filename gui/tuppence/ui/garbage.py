"""Keeps Python's cycle collector on Qt's thread."""

import gc

from PySide6.QtCore import QAbstractEventDispatcher

_ALLOCATIONS, _YOUNG_PASSES, _MIDDLE_PASSES = 2000, 10, 50


def collect_garbage_on_this_thread() -> None:
    """Left alone it runs on whichever thread allocates, and a Qt object freed there crashes the process."""
    gc.disable()
    dispatcher = QAbstractEventDispatcher.instance()
    assert dispatcher
    dispatcher.awake.connect(_collect_if_due)


def _collect_if_due() -> None:
    allocations, young_passes, middle_passes = gc.get_count()
    if allocations > _ALLOCATIONS:
        gc.collect(2 if middle_passes > _MIDDLE_PASSES else 1 if young_passes > _YOUNG_PASSES else 0)
