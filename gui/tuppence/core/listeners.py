"""A list of callbacks that are all told of a change."""

import logging
from collections.abc import Callable
from typing import ParamSpec

P = ParamSpec("P")

_log = logging.getLogger(__name__)


class Listeners(list[Callable[P, object]]):
    """Called in order. If one raises, the error is logged and the rest are still called."""

    def listen(self, listener: Callable[P, object], *, first: bool = False) -> Callable[[], None]:
        """Returns a function that removes the listener. It may be called more than once."""
        self.insert(0 if first else len(self), listener)

        def remove() -> None:
            self[:] = [other for other in self if other is not listener]

        return remove

    def tell(self, *args: P.args, **kwargs: P.kwargs) -> None:
        for listener in self.copy():
            try:
                listener(*args, **kwargs)
            except Exception:
                _log.exception("A listener failed")
