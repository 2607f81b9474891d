"""How fast a model writes, from the times at which its words arrive."""

_SHORTEST_SECONDS = 0.05  # anything quicker came in one piece


class Pace:
    def __init__(self) -> None:
        self._first_at = self._last_at = 0.0
        self._all = self._timed = 0  # characters; the first piece was written before the clock began

    def add(self, characters: int, now: float) -> None:
        if characters:
            self._timed += characters if self._all else 0
            self._all += characters
            self._first_at, self._last_at = self._first_at or now, now

    def per_second(self, tokens: int) -> float | None:
        """`tokens` is what all the characters came to."""
        seconds = self._last_at - self._first_at
        return tokens * self._timed / self._all / seconds if seconds > _SHORTEST_SECONDS else None
