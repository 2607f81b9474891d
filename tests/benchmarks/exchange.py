"""Times requests where the model server sees them, so that nothing is added to the client."""

import time
from functools import partial

EMPTY_BODY = b'{"stream": true, "messages": []}'


class Exchange:
    """Scripts the server's next answers. It keeps the bodies of the requests numbered in `keep`."""

    def __init__(self, server, answers, keep=(), thinking=0):
        """`thinking` is the seconds before each answer."""
        self._thinking = thinking
        self.received, self.bodies = [], []
        self._answered = []
        self._server, self._keep, self._expected = server, keep, len(answers)
        server.answers.clear()
        server.script(*(partial(self._note, answer) for answer in answers))

    def steps(self):
        """Milliseconds from the start of each response to the last byte of the next request."""
        assert len(self.received) == self._expected, f"{len(self.received)} of {self._expected} requests came"
        return [(end - start) * 1000 for start, end in zip(self._answered, self.received[1:], strict=False)]

    def _note(self, answer, request):
        if len(self.received) in self._keep:
            self.bodies.append(request.content)
        self.received.append(request.received)
        # Hundreds of parsed histories would slow the server, and freeing one is not the client's time.
        self._server.requests.clear()
        request.body = {"stream": request.body["stream"]}
        if self._thinking:
            time.sleep(self._thinking)
        self._answered.append(time.perf_counter())
        return answer


def bare_steps(bench, answers, bodies):
    """The steps of a bare httpx loop that sends the same bytes and gets the same answers."""
    exchange = Exchange(bench.server, answers)
    bench.bare_http(bodies)
    return exchange.steps()
