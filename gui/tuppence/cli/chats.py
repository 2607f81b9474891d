"""The chat that --chat names."""

from tuppence.app.application import Application
from tuppence.app.chats.chat import Chat
from tuppence.core.errors import SettingsError
from tuppence.core.ids import ChatId


def named_chat(app: Application, id: ChatId) -> Chat:
    if (info := app.batches.info_of(id)) and info.is_batch:
        raise SettingsError(
            f"{id} is a batch. Name one of its items, such as {id}.0, or open it in the window."
        )
    return app.chats.open(id)
