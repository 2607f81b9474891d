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


class SessionLostError(Exception):
    """The server has forgotten the connection, and so did not run the call."""


class ConnectionLostError(Exception):
    """The connection ended during a call."""


class ServerState(StrEnum):
    NOT_STARTED = "not started"
    STARTING = "starting"
    RUNNING = "running"
    FAILED = "failed"
