"""Made-up credentials, built from pieces so that no scanner takes this repository for a leak."""

import json
import random
import string

LETTERS = string.ascii_letters + string.digits


def noise(length, seed=0, alphabet=LETTERS):
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


def github_token(seed=0):
    return "gh" + "p_" + noise(36, seed)


def key_lines(width=64, count=25, seed=0):
    return [noise(width, (seed, at), LETTERS + "+/") for at in range(count)] + [noise(22, seed) + "=="]


def private_key(lines, kind="PRIVATE" + " KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])


def service_account(lines):
    return json.dumps({"type": "service_account", "private_key": private_key(lines), "n": 1}, indent=2)


def shows_part_of(secret, text, length=10):
    return any(secret[at : at + length] in text for at in range(max(1, len(secret) - length + 1)))
