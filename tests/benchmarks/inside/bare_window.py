"""The floor for the window, an empty QMainWindow on qasync: SCENE."""

import asyncio
import sys

import qasync
from PySide6.QtWidgets import QApplication, QMainWindow

from tests.benchmarks.inside.stage import play


class Bare(QMainWindow):
    def __init__(self):
        super().__init__()
        self.painted = asyncio.Event()
        self.resize(1360, 860)

    def paintEvent(self, event):
        self.painted.set()


async def main():
    window = Bare()
    window.show()
    await play(sys.argv[1], window)


qt = QApplication(["bare", "-style", "fusion"])
with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(qt)) as runner:
    runner.run(main())
