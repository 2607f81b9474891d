import base64
import random
import string
import uuid
from io import StringIO

import pytest
from dotenv import dotenv_values

from tuppence.core.errors import ToolError
from tuppence.workspace.content.stand_ins import MARK, refuse_stand_ins, with_stand_ins


def loaded(text):
    return dotenv_values(stream=StringIO(with_stand_ins(text.encode()).decode()), interpolate=False)


@pytest.mark.parametrize(
    "line",
    [
        "PORT=3000", "DEBUG=True", "USE_AUTH=false", "NODE_ENV=production", "AWS_REGION=eu-west-1", "EMPTY=",
        "TZ=Europe/Paris", "FLASK_APP=shop.app:create_app", "VITE_APP_TITLE=My Shop", "TIMEOUT_MS=300000",
        "VITE_API_URL=http://localhost:8000/api/v1", "DATABASE_URL=sqlite:///dev.db", "COPY=${OTHER}",
        "ORIGINS=http://localhost:3000,http://127.0.0.1:5173",
    ],
)  # fmt: skip
def test_a_harmless_value_stays(line):
    assert loaded(f"\ufeff\r\nexport {line} # a note\r\n") == dict([line.split("=")])


@pytest.mark.parametrize(
    "text",
    [
        "DB_PIN=4821", "PASSWORD=4821", "X=plum", "# X=plum", "X=1 # plum", 'X="a\nplum=b\nc"', "X=`a\nplum\n`",
        "X=https://plum.example/plum?plum#plum", "X=redis://:plum@localhost", "X=http://localhost/?k=plum",
        "X=a://b:plum/plum@c", "X=plum@plum.org", 'X={"a": "plum"}', "SECRET_MODE_KEY=plum",
        "X=-----BEGIN PRIVATE KEY-----\nplumAAAA\nplumAA==\n-----END PRIVATE KEY-----",
    ],
)  # fmt: skip
def test_anything_else_is_withheld(text):
    shown = with_stand_ins(text.encode())
    assert b"plum" not in shown
    assert b"4821" not in shown


def test_a_stand_in_has_the_shape_of_its_value():
    key = base64.urlsafe_b64encode(bytes(range(32))).decode()
    shown = loaded(f"A={key}\nB={'ab12' * 16}\nC={uuid.uuid4()}\nD=123456789\nE=redis://:a@localhost:6379/0")
    assert len(base64.urlsafe_b64decode(shown["A"])) == len(bytes.fromhex(shown["B"])) == 32
    assert (uuid.UUID(shown["C"]).version, len(str(int(shown["D"])))) == (4, 9)
    assert shown["E"] == f"redis://{MARK}:{MARK}@localhost:6379/0"


def test_no_random_value_shows_or_can_be_replaced_by_its_stand_in():
    chance = random.Random(7)
    for _ in range(500):
        letters = chance.choice([string.hexdigits, string.digits, string.ascii_letters + "+/-_.:@"])
        value = "".join(chance.choices(letters, k=chance.randint(20, 70)))
        name = chance.choice(["X", "APP_MODE", "DB_NAME", "TOKEN"])
        real = f"{name}={chance.choice(['', 'a://b:', 'http://localhost/'])}{value}\n"
        shown = with_stand_ins(real.encode()).decode()
        assert value not in shown
        with pytest.raises(ToolError):
            refuse_stand_ins(real, shown)
