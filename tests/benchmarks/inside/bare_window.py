"""The floor for the window, an empty QMainWindow on qasync: SCENE."""

import sys
import time

import qasync
from PySide6.QtWidgets import QApplication, QMainWindow

from tests.benchmarks.inside.stage import play


class Bare(QMainWindow):
    painted_at = None

    def paintEvent(self, event):
        # The scene starts only now: qasync's first callback makes PySide build all of Qt's enums.
        if self.painted_at is None:
            self.painted_at = time.perf_counter()
            self.scene = loop.create_task(play(sys.argv[1], self))


loop = qasync.QEventLoop(QApplication(["bare", "-style", "fusion"]))
window = Bare()
window.resize(1360, 860)
window.show()
loop.run_forever()
