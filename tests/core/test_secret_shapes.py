import base64
import json
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fakes.made_up import github_token, key_lines, noise, private_key, service_account, shows_part_of
from tuppence.core.secret_names import is_secret_name
from tuppence.core.secret_shapes import holds_credential
from tuppence.core.secrets import MASK, Fingerprint, Masker, masked
from tuppence.workspace.shell.output import Capture, Cleaner

HEX = "0123456789abcdef"
TOKEN, LINES = github_token(), key_lines()
SHAPES = [
    ("url = https://x-access-token:{}@github.com/a/b", TOKEN),
    ("{}", "github" + "_pat_" + noise(82)),
    ("x{}", "sk-" + "ant-api03-" + noise(93)),
    ('"a\\n{}"', "sk-" + noise(48)),
    ("{}", "sk-" + "or-v1-" + noise(64, alphabet=HEX)),
    ("{}", "AI" + "za" + noise(35)),
    ("{}", "xo" + "xb-1234567890-" + noise(24)),
    ("{}", "sk" + "_live_" + noise(24)),
    ("{}", "vc" + "p_" + noise(56)),
    ("id = {}", "AK" + "IA" + noise(16, alphabet="ABCDEFGH234567")),
    ("aws_secret_access_key = {}", noise(20) + "/+" + noise(18)),
    ('"SecretAccessKey": "{}"', noise(40)),
    ("AccountName=a;AccountKey={};x=1", noise(86) + "=="),
    ("Server=db;User Id=sa;Password={};", "Hunter2!"),
    ("//registry.npmjs.org/:_authToken={}", noise(36, alphabet=HEX)),
    ("{}", "ey" + "J" + noise(17) + ".ey" + "J" + noise(40) + "." + noise(43)),
    ("postgres://app:{}@db:5432/shop", "hunter2"),
    ("redis://:{}@cache", "p@ss%2Fw"),
    ("https://{}@dev.azure.com/a", noise(52)),
    ("https://example.com/v1?alt=sse&key={}&b=1", "abc123def456"),
    ("https://a.blob.core.windows.net/b?sv=1&sig={}", noise(40) + "%3D"),
    ("https://hooks.slack.com/services/{}", "T0001/B0002/" + noise(24)),
    ('-H "Authorization: Bearer {}"', noise(32)),
    ('{{"authorization": "Basic {}"}}', base64.b64encode(b"admin:hunter2!x").decode()),
    ("curl -s -u admin:{} https://example.com", "hunter2"),
    ("tls.key: {}", base64.b64encode(private_key(LINES).encode()).decode()),
]
ORDINARY = [
    "export OPENAI_API_KEY=sk-...",
    "sk-your-api-key-goes-right-here and gh" + "p_" + "x" * 36,
    '<div class="sk-fading-circle-bounce-delay"> task-0123456789abcdef0123456789',
    "postgres://user:${PASSWORD}@db postgres://user:password@db mysql://%s:%s@%s f'x://{a}:{b}@{c}'",
    "http://localhost:8080/@me https://example.com:8443?mail=a@b.c git@github.com:a/b.git",
    "https://example.com/?key=name&token={token}&page=2",
    "Authorization: Bearer $TOKEN, Authorization: Bearer YOUR_ACCESS_TOKEN",
    'api_key = os.environ["OPENAI_API_KEY"]; token = self.next_significant_token()',
    "private_key: Ed25519PrivateKeyWithSerialization",
    f'hash = "sha256:{noise(64, alphabet=HEX)}"\n{noise(64, alphabet=HEX)}\ncommit {noise(40, alphabet=HEX)}',
    f'"integrity": "sha512-{noise(86)}==",\nintegrity="sha384-{noise(64)}"\nmod v1 h1:{noise(43)}=',
    private_key(LINES, "CERTIFICATE"),
    private_key(LINES, "PUBLIC KEY"),
    'START = b"-----BEGIN OPENSSH PRIVATE'
    + ' KEY-----"\ndef load_ssh_private_key(): SerializationEncryption',
    "=" * 70 + "\n" + "/" * 64 + "\n" + noise(76),
]


@pytest.mark.parametrize(("around", "secret"), SHAPES, ids=range(len(SHAPES)))
def test_a_credential_is_masked_and_what_surrounds_it_stays(around, secret):
    text = masked(f"é {around.format(secret)} €")
    assert re.sub(MASK, "#", text) == f"é {around.format('#')} €"
    assert masked(text) == text
    assert holds_credential(around.format(secret))


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_placeholders_hashes_and_code_stay(text):
    assert masked(text) == text


@pytest.mark.parametrize("width", [64, 70, 76])
@pytest.mark.parametrize(
    "written",
    [
        private_key,
        service_account,
        lambda lines: json.dumps(service_account(lines)),
        lambda lines: service_account(lines).replace("/", "\\/"),
        lambda lines: private_key(lines).replace("\n", "\r\n    "),
        lambda lines: private_key(lines).replace("\n", " "),
        lambda lines: private_key(lines).replace("\n", '\\n" +\n  "'),
        lambda lines: private_key(["Proc-Type: 4,ENCRYPTED", "", *lines], "RSA PRIVATE" + " KEY"),
    ],
)
def test_a_private_key_is_masked_whole_and_keeps_its_lines(written, width):
    text = written(lines := key_lines(width))
    shown = masked(text)
    assert not any(shows_part_of(line, shown) for line in lines)
    assert shown.count("\n") == text.count("\n")
    assert "-----END" in shown


@pytest.mark.parametrize("width", [64, 70])
@pytest.mark.parametrize("prefix", ["", "+", "-", "keys/a.txt:12:", "a.txt-12-", "    12\t"])
def test_the_middle_of_a_private_key_is_masked_without_its_heading(prefix, width):
    lines = key_lines(width, 200)[:-1]
    assert not any(shows_part_of(line, masked(f"{prefix}{line}\n")) for line in lines)


def test_a_masked_service_account_is_still_json():
    assert json.loads(masked(service_account(LINES)))["n"] == 1


def test_a_mask_tells_nothing_of_a_short_secret():
    for text in (masked("x://a:wxyzWXYZ@b"), masked("is wxyzWXYZ", ["wxyzWXYZ"])):
        assert not shows_part_of("wxyzWXYZ", text, 2)
        assert Fingerprint.of("wxyzWXYZ").digest[:8] not in text


@pytest.mark.parametrize("key", [f'a"{noise(20)}\\b/c', f'{noise(20)}"\\x"'])
@pytest.mark.parametrize("escaped", [json.dumps, lambda key: json.dumps(json.dumps(key)), repr])
def test_a_key_is_masked_however_it_is_escaped(key, escaped):
    for masker in (Masker([key]), Masker(unread=[Fingerprint.of(key)])):
        assert noise(20) not in masker.masked(escaped(key))
    assert noise(20) not in masked(quote(key, safe=""), [key])


@given(
    st.lists(st.sampled_from([TOKEN, private_key(LINES[-3:]), "x://a:hunter2@b", "é", "\n", "word"])),
    st.integers(1, 99),
)
def test_a_commands_output_is_masked_the_same_wherever_its_chunks_end(pieces, size):
    text, cleaner, live = " ".join(pieces), Cleaner([]), ""
    data, kept = text.encode(), ""
    for at in range(0, len(data), size):
        kept += cleaner.feed(data[at : at + size])
        live += cleaner.open_line() + "\n"
    assert kept + cleaner.feed(b"", final=True) == masked(text)
    assert not any(shows_part_of(secret, live) for secret in (TOKEN, "hunter2", *LINES[-3:]))


@pytest.mark.parametrize("cut", range(0, len(TOKEN), 3))
def test_a_token_is_masked_in_a_line_too_long_to_hold(cut):
    cleaner, start = Cleaner([]), "word " * 14_000
    text = cleaner.feed((start + TOKEN[:cut]).encode()) + cleaner.feed(TOKEN[cut:].encode(), final=True)
    assert text == start + masked(TOKEN)


def test_thousands_of_further_values_are_hidden_in_a_commands_output(tmp_path):
    values = [noise(12, seed) for seed in range(3_000)] + ["first line\nsecond (line)"]
    capture = Capture(tmp_path / "out", [])
    capture.hide(values)
    capture.add(f"a {values[7]} b\n{values[-1]}\n{noise(12, 'other')}".encode())
    capture.finish()
    assert re.sub(MASK, "#", capture.path.read_text()) == f"a # b\n#\n#\n{noise(12, 'other')}"


def test_names_that_say_secret():
    secret = "SECRET_KEY PGPASSWORD TOKEN GITHUB_PAT _authToken x-gateway-key MYSQL_PWD Authorization"
    plain = "PATH PWD OLDPWD TOKENIZERS_PARALLELISM KEYBOARD GIT_AUTHOR_NAME SSH_AUTH_SOCK TOKEN_FILE"
    assert list(filter(is_secret_name, f"{secret} {plain}".split())) == secret.split()


@pytest.mark.parametrize("size", [1, 7])
def test_a_long_line_is_masked_the_same_wherever_it_is_cut(size, monkeypatch):
    monkeypatch.setattr("tuppence.core.secrets._MOST_HELD", 300)
    text = "".join(f"{'é ' * 400}{it} " for it in (TOKEN, "db://ada:plum-jam@host", "ghp_" + noise(9000)))
    pieces = list(Masker().masked_pieces(text[at : at + size] for at in range(0, len(text), size)))
    assert "".join(pieces) == masked(text)
    assert max(map(len, pieces)) < 800


@pytest.mark.parametrize("rest", range(3985, 4005))
def test_a_password_in_long_output_is_masked_though_the_cut_parts_it_from_its_host(rest):
    cleaner, text = Cleaner([]), f"{' ' * 70_000}db://ada:plum-jam@host{' ' * rest}"
    assert cleaner.feed(text.encode()) + cleaner.feed(b"", final=True) == masked(text)
