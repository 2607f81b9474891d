"""Finds other people's credentials by their well-known shapes. RE2 keeps the search linear."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

Span = tuple[int, int]

# In these tables § is a letter or digit, ¤ also "_" or "-", and ¶ a character of Base64.
_CLASSES = {"§": "[A-Za-z0-9]", "¤": "[A-Za-z0-9_-]", "¶": "[A-Za-z0-9+/]"}

# No ordinary word contains these, so they count anywhere in a text.
_TOKENS = (
    r"gh[pousr]_§{30,}|github_pat_\w{22,}",  # GitHub
    r"gl(?:pat|ptt|rt|dt|cbt|ft|imt|oas|soat|agent)-¤{20,}(?:\.\w\w\.\w{9}|\.\w{9}\b)?",  # GitLab
    r"sk-(?:ant|proj|svcacct|admin|or-v1)-¤{20,}",  # Anthropic, OpenAI, OpenRouter
    r"AIza¤{35}|GOCSPX-¤{24,}|ya29\.¤{20}[\w.-]*",  # Google
    r"xox[a-eoprs][.-][\w.%+/-]{20,}=*|xapp-\d-¤{20,}",  # Slack
    r"[sr]k_(?:live|test|prod)_§{16,}|whsec_¶{24,}=*",  # Stripe
    r"pypi-Ag¤{50,}|rubygems_§{48}|dckr_[op]at_¤{24,}",  # package registries
    r"shp(?:at|ca|pa|ss)_§{32}|sq0(?:atp|csp)-¤{22,}",  # Shopify, Square
    r"do[opr]_v1_§{64}|dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}",  # DigitalOcean, Doppler
    r"AGE-SECRET-KEY-1§{58}|ops_eyJ[\w+/=-]{50,}",  # age, 1Password
    r"atlasv1\.[\w=-]{60,}|ATATT3[\w=-]{50,}",  # Terraform, Atlassian
    r"sntry[su]_[\w+/=]{40,}|glsa_\w{40,}|glc_eyJ¶{30,}=*",  # Sentry, Grafana
    r"lin_api_§{40}|PMAK-§{24}-§{34}|xkeysib-¤{64,}",  # Linear, Postman, Brevo
    r"pscale_(?:tkn|pw|oauth)_¤{32,}|sb_secret_¤{22,}|tskey-[a-z]+-¤{20,}",  # PlanetScale, Supabase, Tailscale
    r"eyJ¤{8,}\.eyJ¤{8,}\.¤{16,}",  # a signed JSON Web Token
    r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFUR|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)¶{40,}=*",  # PEM in Base64
)
# These count only at the start of a word.
_WORDS = (
    r"sk-¤{20,}|(?:gsk|hf|npm)_§{30}\w*",  # OpenAI and its imitators, Groq, Hugging Face, npm
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|(?:ABSK|bedrock-api-key-)¶{60,}=*",  # Amazon
    r"[\w~.]{3}\dQ~[\w~.-]{31,34}",  # Microsoft Entra
    r"SG\.¤{20,24}\.¤{39,}|key-[0-9a-f]{32}\b|[0-9a-f]{32}-us\d\d?\b",  # SendGrid, Mailgun, Mailchimp
    r"SK[0-9a-f]{32}\b|dapi[0-9a-f]{32}\b|NRAK-§{27}|AKCp§{60,}",  # Twilio, Databricks, New Relic, JFrog
    r"hv[sbr]\.¤{24,}|1//0¤{40,}|pat§{14}\.[0-9a-f]{64}",  # Vault, Google's refresh token, Airtable
    r"\d{8,10}:AA¤{32,}|[MNO]¤{23,25}\.¤{6}\.¤{27,}",  # Telegram, Discord
)
# After one of these, a word is a token if it looks random.
_PREFIXES = (
    "(?:r8|ntn|sbp|nfp|rnd|pcsk|lsv2|figd|tgp_v1|vc[aikpr]|napi|re|rpa|phx|pnu|sgp|dd[op]|cf[au]t|csa|essu|ucat"
    "|bk[a-z]{2}|waka|zpka|rdme|pina|vtwn|unkey|wandb_v1|apify_api|api_org|mdb_sa_sk|sk_car|polar_[op]?at"
    "|pdl_live_apikey|shippo_live|duffel_live|xnd_production|packagist_[a-z]{3}|CCIPAT|CCIPRJ|CCDB1|CLOJARS|fm2)_"
    "|(?:xai|pplx|csk|nvapi|tvly|pul|llx|p8e|glffct|HRKU|PMAT|BBDC|SWMTKN|SWMKEY|FLWSECK)-"
    r"|AQ\.|mlsn\.|dt0c01\.\w+\.|sha256~|AstraCS:|GR1348941|eyJrIjoi|LTAI|EZAK"
)
_WORD_START = r"(?:\b|\\[nrt]|%[0-9A-F]{2})"
_IS = r"""\\?["']?\]?[ \t]*(?::=|=>|[:=])[ \t]*\\?["']?"""
_URL_PASSWORD = r"""://[^\s/:"'<>\[\]]*:([^\s/"'<>\[\]\\]+)@[\w\[$\{]"""
_PLACEHOLDER = (
    r"(?i)\$[a-z_]+|%s|%\w+%|(?:[$%#]?[{(]|\d+[?#,]).*|.*(?:\$\{|\{\{|\.\.\.|…|\*\*\*|xxxxxx).*|x+|\*+"
    r"|(?:(?:my|your|the|db|user)[_-]?)?(?:pass(?:word|wd)?|pwd?|secret|token|(?:api[_-]?)?key)(?:[_-]?here)?"
    r"|x-oauth-basic|postgres|guest|redacted|.*example(?:key)?|(?:.*[_-])?your[_-].*"
)
_ESCAPED_LINE_ENDS = rb"(?:\\{1,4}[nr])+"
_KEY_LINE_WIDTHS = (64, 70)  # PEM's and OpenSSH's
_LONGEST_GAP = 300  # between two lines of a key: its headers, or what grep puts before each line


def _is_filled_in(value: str) -> bool:
    return not re.fullmatch(_PLACEHOLDER, value)


def _is_token(value: str) -> bool:
    """False for a placeholder or a name made of words, such as a style class that begins with "sk-"."""
    is_words = re.fullmatch(r"(?:(?:[a-z]{1,15}\d?|[A-Z]{1,15}\d{0,2}|\d{1,4})(?:[_.-]|$))+", value[:200])
    return not is_words and _is_filled_in(value)


def _looks_random(value: str) -> bool:
    """Random text keeps changing between digits, capitals and small letters. Names and paths seldom do."""
    start = value[:200]
    if not (start.islower() or start.isupper()):
        in_words = sum(map(len, re.findall("[A-Z]?[a-z]{4,}", start)))
        if in_words * 2 > len(start) or re.search("Private|Secret|Token|Password", start):
            return False
    runs = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])", start)
    return len(runs) * (4.5 if re.search(r"\d", start) else 3.5) >= len(start) and _is_token(value)


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value)) and _is_token(value)


# Each pattern has one group, the secret, which must also pass the test beside it.
_SHAPES: tuple[tuple[str, Callable[[str], bool]], ...] = (
    (f"({'|'.join(_TOKENS)})", _is_token),
    (f"{_WORD_START}({'|'.join(_WORDS)})", _is_token),
    (f"{_WORD_START}((?:{_PREFIXES})¤{{20,}}=*)", _looks_random),
    (_URL_PASSWORD, _is_filled_in),
    (r"https?://(¤{20,})(?::|:x-oauth-basic)?@\w", _looks_random),  # a token in place of the user's name
    (r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{30,})", _looks_random),
    (
        r"(?i:[?&](?:amp;)?(?:[\w-]*(?:api[_-]?key|[_-]token|secret|signature|password)|(?:\w+-)?key|token|sig))"
        r"=([\w%+/=.~-]{8,})",
        lambda value: _has_digit(value) or _looks_random(value),
    ),
    (rf"(?i:authorization{_IS}(?:bearer|basic|token|bot|apikey) +)([\w+/=.~-]{{8,}})", _looks_random),
    (r"\bBearer +([\w+/=.~-]{20,})", _looks_random),
    (r"""(?i:;[ ]?(?:password|pwd))=([^\s;"'\[\\]{4,})[;"']""", _is_filled_in),  # a connection string
    (r"""\bcurl (?:[^\n]* )??(?:-u|--user) ["']?[\w.@-]+:([^\s"'\[\\]{4,})""", _is_filled_in),
    (
        r"(?i:(?:secret|token|passw(?:or)?d|[\"_]auth|key-data"
        rf"|(?:api|access|account|secret|private|master|signing|encryption|subscription)[_-]?key(?:_base)?){_IS})"
        r"([\w+/~-]{16}[\w+/.~-]*=*)",
        _looks_random,
    ),
    (r"(?:\\n|\s)(¶{2,}=*)(?:\\r|\\n|\s)+-----END [A-Z ]*PRIVATE KEY", _is_filled_in),  # a key's last line
)


def credentials_in(text: str) -> list[Span]:
    """The spans of credentials, in no order. They may overlap, and none runs over a line end."""
    data = one_byte_each(text)
    if len(data) < 8:
        return []
    spans = list(_key_lines(data)) if _compiled(r"PRIVATE KEY|[A-Za-z0-9+/=]{64}").search(data) else []
    for pattern, is_secret in (_SHAPES[index] for index in _all_shapes().Match(data) or ()):
        found = (match.span(1) for match in _compiled(pattern).finditer(data))
        spans += (span for span in found if is_secret(text[slice(*span)]))
    return spans


def holds_credential(text: str) -> bool:
    """Any password in a URL counts, even one that prose would use as an example."""
    return bool(credentials_in(text) or _compiled(_URL_PASSWORD).search(one_byte_each(text)))


def one_byte_each(text: str) -> bytes:
    """One byte for each character, so that RE2's offsets are offsets in `text`."""
    return text.encode("ascii", "replace")


def any_of(values: Iterable[str]) -> Any:
    """A pattern that matches the longest of the values. Its speed does not depend on their number."""
    import re2

    options = _options()
    options.longest_match, options.max_mem = True, 256 << 20
    return re2.compile(b"|".join(map(re2.escape, sorted(map(one_byte_each, values)))), options)


def _key_lines(data: bytes) -> Iterator[Span]:
    """The lines of private keys. A key without its heading is recognised by the width of its lines."""
    block, reach = b"", 0
    for found in _compiled(r"-----(?:BEGIN|END) [A-Z0-9 ]+-----|[A-Za-z0-9+/=\\]{16,}").finditer(data):
        start, end = found.span()
        run, block = data[start:end], block if start <= reach else b""
        if run.startswith(b"-----"):
            block = run if run.startswith(b"-----BEGIN") else b""
        elif not block or b"PRIVATE KEY" in block:
            start += len(run) - len(body := re.sub(rb"\A" + _ESCAPED_LINE_ENDS, b"", run))
            body = re.sub(rb"\A(?:[nr]?\\)+", b"", body[::-1])[::-1]  # from the end, in linear time
            if not _is_key_line(body, data[max(0, start - 7) : start], data[end : end + 2], bool(block)):
                continue
            block = b"PRIVATE KEY"
            start, end = start + (body[:1] == b"+" and len(body) - 1 in _KEY_LINE_WIDTHS), start + len(body)
            yield start, end
        reach = end + _LONGEST_GAP


def _is_key_line(body: bytes, before: bytes, after: bytes, is_in_key: bool) -> bool:
    if is_in_key:
        return len(body.strip(b"=/+")) >= 48 or b"AAAA" in body or _looks_random(body.decode())
    lines = re.split(_ESCAPED_LINE_ENDS, body)
    line = max(lines, key=len)
    is_alone = len(lines) > 2 or (
        re.fullmatch(rb"""|[\r\n].?|["'][\s,+]*""", after, re.DOTALL)
        and not re.search(rb"(?:sha384-|[_.]|[A-Za-z]-)$", before)
    )
    return bool(
        is_alone
        and (len(line) in _KEY_LINE_WIDTHS or (line[:1] == b"+" and len(line) - 1 in _KEY_LINE_WIDTHS))
        and re.search(rb"[g-z]", line)
        and re.search(rb"[G-Z]", line)
        and (b"AAAA" in line or _looks_random(line.decode()))
    )


@cache
def _all_shapes() -> Any:
    """Tells in one pass which shapes are worth a search. Most text has none."""
    import re2

    shapes = re2.Set.SearchSet(_options())
    for pattern, _ in _SHAPES:
        shapes.Add(_spelled_out(pattern))
    shapes.Compile()
    return shapes


@cache
def _compiled(pattern: str) -> Any:
    import re2

    return re2.compile(_spelled_out(pattern), _options())


def _spelled_out(pattern: str) -> bytes:
    return pattern.translate(str.maketrans(_CLASSES)).encode()


def _options() -> Any:
    import re2

    options = re2.Options()
    options.encoding, options.log_errors = re2.Options.Encoding.LATIN1, False
    return options
