"""Thumbnails of attached images. Decoding one takes longer than a frame, so a thread does it."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QImage, QPainter

from tuppence.ui.transcript.rows import Picture
from tuppence.ui.transcript.widgets.base import RowWidget

_BOX = QSize(240, 120)
_LEFT, _MARGIN = 14, 4
_thread = ThreadPoolExecutor(1, "thumbnails")


@lru_cache(maxsize=32)
def _thumbnail(data: bytes) -> Future[QImage]:
    def decode() -> QImage:
        image = QImage.fromData(data)
        if image.isNull():
            return image
        # Twice the size, for dense screens.
        return image.scaled(
            _BOX * 2, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        )

    return _thread.submit(decode)


class PictureWidget(RowWidget[Picture]):
    def fill(self) -> None:
        image = self.row.image
        self.setAccessibleName(f"Image: {image.name}")
        size = QSize(image.width, image.height)
        self._size = size.scaled(_BOX.boundedTo(size), Qt.AspectRatioMode.KeepAspectRatio)
        self._loading = _thumbnail(image.image)
        self._is_ready = self._loading.done()

    def is_waiting(self) -> bool:
        return not self._is_ready

    def is_stale(self) -> bool:
        return self._is_ready != self._loading.done()

    def fit(self, width: int) -> int:
        return self._size.height() + 2 * _MARGIN

    def paint(self, painter: QPainter) -> None:
        box = QRectF(_LEFT, _MARGIN, self._size.width(), self._size.height())
        if self._is_ready:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(box, self._loading.result())
        painter.setPen(self.theme.color("border"))
        painter.drawRect(box.adjusted(-0.5, -0.5, 0.5, 0.5))
