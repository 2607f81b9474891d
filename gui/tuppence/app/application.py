"""Puts the services, chats and batches together. Both fronts start here."""

from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.commands.registry import BatchRegistry
from tuppence.app.housekeeping import Housekeeping
from tuppence.app.services.services import Services
from tuppence.settings.folders import AppDirs, find_folders


class Application(Services):
    def __init__(self, folders: AppDirs | None = None) -> None:
        super().__init__(folders or find_folders())
        self.chats = ChatRegistry(self)
        self.batches = BatchRegistry(self, self.chats)
        self.housekeeping = Housekeeping(self, self.chats, self.batches)

    async def close(self) -> None:
        await self.housekeeping.stop_runs()
        await self.chats.close()
        await super().close()
