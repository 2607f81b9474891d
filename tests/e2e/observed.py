"""Runs the real `tuppence`, and prints what its windows show and where, whenever that changes."""

import json
import sys

from PySide6.QtCore import QTimer

from tests.ui.looking import is_card_too_new, sights
from tuppence.__main__ import main
from tuppence.ui.window import launch


def show_and_observe(app, project, show=launch.show_window):
    window, last = show(app, project), []

    def report():
        seen = [(text, *widget.mapToGlobal(point).toTuple()) for text, widget, point in sights()]
        if seen != last and not is_card_too_new():
            last[:] = seen
            print(json.dumps(seen), flush=True)

    timer = QTimer(window, interval=20)
    timer.timeout.connect(report)
    timer.start()
    return window


launch.show_window = show_and_observe
sys.exit(main())
