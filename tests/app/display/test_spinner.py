import time

from tuppence.app.display.spinner import FRAMES, Spinner
from tuppence.core.events import RunStarted, Status, StatusChanged, TextDelta


def test_it_turns_once_a_status_and_at_most_ten_times_a_second_for_data(monkeypatch):
    spinner, frames = Spinner(), []
    monkeypatch.setattr(time, "monotonic", lambda: 1.0)
    spinner.follow(RunStarted())
    for _ in range(9):
        spinner.follow(StatusChanged(Status.RUNNING_TOOL, "read"))
        frames.append(spinner.frame)
    assert ("".join(frames), spinner.label) == (FRAMES + FRAMES[0], "running tool: read")
    turns = 0
    for millisecond in range(1050):
        monkeypatch.setattr(time, "monotonic", lambda at=millisecond: 1 + at / 1000)
        turns += spinner.follow(TextDelta("x"))
    assert turns == 10
