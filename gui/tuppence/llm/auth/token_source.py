"""Prints a token from a cloud's own sign-in.

As a program, it takes the provider's id, region, project and profile, and reads its environment as JSON.

The vendors' libraries are large, log what they send, and run other programs. In a process of their own they
cost the window nothing, reach no log, and can be ended.
"""

import json
import os
import sys
import time
from contextlib import redirect_stdout
from datetime import UTC, timedelta
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import msgspec
import truststore

from tuppence.core.secrets import masked
from tuppence.llm.auth.sign_in import Fetched, NoToken, Token

_HOUR = 3600
_CARRIED = Path(__file__).parents[2] / "carried"  # in a wheel, AWS's libraries are here
# The libraries share no base class for these, and each wraps the other's.
_OFFLINE = {"ConnectionError", "ReadTimeoutError", "TransportError", "ServiceRequestError"}


def _from_aws(region: str, profile: str) -> Token:
    sys.path.insert(0, str(_CARRIED))
    from aws_bedrock_token_generator import provide_token
    from botocore.session import Session

    session = Session(profile=profile or None)
    if not (credentials := session.get_credentials()):
        raise LookupError("no AWS credentials were found")
    frozen = credentials.get_frozen_credentials()
    # The token ends with the credentials that sign it, and they tell their end only in this way.
    ends_within = getattr(credentials, "refresh_needed", lambda _: False)
    seconds = next((it for it in range(_HOUR, 0, -10) if not ends_within(it)), 1)
    secret = provide_token(region, SimpleNamespace(load=lambda: frozen), timedelta(seconds=seconds))
    return Token(secret, time.time() + seconds)


def _from_google(project: str) -> Token:
    import google.auth
    from google.auth.transport.requests import Request

    os.environ["GOOGLE_CLOUD_PROJECT"] = project  # spares the library a request to find it
    credentials: Any = google.auth.default(["https://www.googleapis.com/auth/cloud-platform"])[0]
    credentials.refresh(Request())
    expires = (
        credentials.expiry.replace(tzinfo=UTC).timestamp() if credentials.expiry else time.time() + _HOUR
    )
    quota = credentials.quota_project_id
    return Token(credentials.token, expires, {"x-goog-user-project": quota} if quota else {})


def _from_azure() -> Token:
    from azure.identity import DefaultAzureCredential

    token = DefaultAzureCredential(process_timeout=30).get_token("https://ai.azure.com/.default")
    return Token(token.token, token.expires_on)


def _explained(error: BaseException) -> NoToken:
    is_offline = any(it.__name__ in _OFFLINE for it in type(error).__mro__)
    lines = [it.strip() for it in str(error.args[0] if error.args else error).splitlines()]
    # Azure's library reports on each way that it tried. The command's is the one that the user can mend.
    said = next((it for it in lines if it.startswith("AzureCliCredential")), " ".join(lines))
    return NoToken(masked(said or type(error).__name__), is_offline)


def _fetch(provider: str, region: str, project: str, profile: str) -> Fetched:
    try:
        if provider == "bedrock":
            return Fetched(_from_aws(region, profile))
        return Fetched(_from_google(project) if provider == "vertex" else _from_azure())
    except Exception as error:
        return Fetched(failure=_explained(error))


if __name__ == "__main__":
    environment = json.load(sys.stdin.buffer)
    os.environ.clear()
    os.environ.update(environment)
    truststore.inject_into_ssl()  # the system's certificates, as for every other request
    with redirect_stdout(sys.stderr):
        fetched = _fetch(*sys.argv[1:])
    sys.stdout.buffer.write(msgspec.json.encode(fetched))
