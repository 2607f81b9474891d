"""Puts AWS's sign-in libraries into the wheel, without the 28 MiB that describe services which Tuppence never calls.

An installer would take botocore whole. A checkout and the bundle get it from the `aws` group in pyproject.toml.
"""

from importlib.metadata import distribution
from pathlib import PurePath
from typing import Any

_LIBRARIES = "aws-bedrock-token-generator", "botocore"
_SIGN_IN_SERVICES = "signin", "sso", "sso-oidc", "sts"


def is_needed(name: str | PurePath) -> bool:
    parts = PurePath(name).parts
    return parts[:2] != ("botocore", "data") or len(parts) == 3 or parts[2] in _SIGN_IN_SERVICES


def carried_files() -> dict[str, str]:
    """Each file's place in the wheel. Their licences come along, but no metadata: they do not count as installed."""
    places = {}
    for library in _LIBRARIES:
        for file in distribution(library).files or ():
            if file.name.startswith(("LICENSE", "NOTICE")):
                places[str(file.locate())] = f"tuppence/carried/licences/{library}/{file.name}"
            elif file.parts[0].isidentifier() and file.suffix != ".pyc" and is_needed(file):
                places[str(file.locate())] = f"tuppence/carried/{file}"
    return places


def get_build_hook() -> type:
    from hatchling.builders.hooks.plugin.interface import BuildHookInterface

    class CarryingHook(BuildHookInterface):
        def initialize(self, version: str, build_data: dict[str, Any]) -> None:
            if version != "editable":
                build_data["force_include"] |= carried_files()

    return CarryingHook
