from tests.fakes.wire import Answer, call
from tests.ui.chatting import ended, send


async def test_a_runs_steps_are_told_of_together_and_its_other_messages_at_once(open_window, config, server):
    server.script(*(Answer(calls=[call("read", path="a.txt", offset=n)]) for n in (1, 2)), "Done.")
    window = await open_window()
    bridge, told = window.bridge, []
    bridge._steps_added.setInterval(600_000)
    bridge.message_added.connect(lambda: told.append(len(bridge.current.chat.messages)))
    send(window, "Go")
    await ended(window)
    assert told == [1, 6]
