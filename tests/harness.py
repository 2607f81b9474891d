"""A real application, in a scratch home, that talks to the fake server."""

from tuppence.app.application import Application
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.events import Asked, StatusChanged
from tuppence.core.requests import ApprovalRequest, GoOnUnpriced, PriceUnknown


def lab_config(server, protocol="openai-chat", extra=""):
    path = "/v1" if protocol.startswith("openai") else ""
    return f"""default_model = "lab/m"
[providers.lab]
protocol = "{protocol}"
base_url = "{server.url}{path}"
local = false
{extra}
[providers.lab.models.m]
price = {{ input = 2.0, cache_read = 0.2, output = 10.0 }}
"""


class Harness:
    def __init__(self, project):
        self.project = project
        self.events = []
        self.goes_on_unpriced = True
        self.app = Application()
        self.use(self.app.chats.new(project))

    def use(self, chat):
        self.chat = chat
        chat.listeners += [self.events.append, self._answer]

    def _answer(self, event):
        if self.goes_on_unpriced and isinstance(event, Asked) and isinstance(event.request, PriceUnknown):
            self.chat.answer(event.id, GoOnUnpriced())

    def asked(self, kind=ApprovalRequest):
        return [event for event in self.seen(Asked) if isinstance(event.request, kind)]

    def answer(self, reply):
        self.chat.answer(self.chat.asked[0].id, reply)

    def send(self, text="Go", mode=Mode.AUTO, model=None, **options):
        self.chat.choose(model, mode)
        return self.chat.send(text, RunOptions(**options))

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def statuses(self):
        return [event.status.value for event in self.seen(StatusChanged)]

    def messages(self, kind):
        return [message for message in self.chat.messages if isinstance(message, kind)]

    async def restart(self):
        await self.app.close()
        self.app = Application()
        self.use(self.app.chats.open(self.chat.info.id))
