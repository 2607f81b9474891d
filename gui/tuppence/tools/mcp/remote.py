"""A server's tools, calls and states as plain data."""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from tuppence.core.secrets import Masker


class RemoteTool(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    renamed: dict[str, str] = {}  # maps a parameter's name for the model to the server's name
    read_only: bool = False  # the server's own claim


class RemoteCall(Struct, frozen=True):
    name: str
    arguments: dict[str, Any]
    seconds: float
    most_bytes: int
    masker: Masker


class ConnectionLostError(Exception):
    def __init__(self, *, may_have_run: bool) -> None:
        self.may_have_run = may_have_run  # False if the connection was gone before the call


class ServerState(StrEnum):
    NOT_STARTED = "not started"
    STARTING = "starting"
    RUNNING = "running"
    FAILED = "failed"
