"""What to price when a provider's counts are missing or not final. Every estimate errs high."""

import string

from msgspec.structs import replace

from tuppence.core.usage import Usage
from tuppence.llm.calls import sizes
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.reply import Reply

_TOKENS_IN_FLIGHT = 256
_TOO_SHORT_TO_MATTER = 8  # characters
_UNSEEN_THINKING_PER_SECOND = 100
_WORDLIKE = bytes(chr(byte) in f"{string.ascii_lowercase} " for byte in range(256))


def estimate_for(reply: Reply, seconds: float) -> Usage | None:
    """None if the provider's counts are usable. A zero for something sent or received counts as missing."""
    prompt, is_over = reply.prompt, reply.is_over
    known = reply.usage or Usage()
    if prompt.search and not is_over:  # the counts so far leave out the results
        known = replace(known, input=max(known.input, _input(prompt)))
    has_output = is_over and (known.output or (known.input and len(reply.received()) <= _TOO_SHORT_TO_MATTER))
    if known.input and has_output:
        return None
    output = known.output if has_output else max(known.output, _output(reply, seconds, is_over))
    return replace(known, input=known.input or _input(prompt), output=output)


def searches_of(reply: Reply) -> int:
    """The searches to pay for. A call that was cut short may have made all that were reserved."""
    terms = reply.prompt.search
    if not (terms and reply.is_billed):
        return 0
    made = max(reply.found.searches if reply.found else 0, 0 if reply.is_over else terms.most)
    return min(made, 1) if terms.is_flat else made


def _input(prompt: Prompt) -> int:
    saved = sum(map(_saved_by_words, sizes.uncounted_texts(prompt)))
    return max(sizes.most_tokens(prompt) - saved, prompt.likely_tokens)


def _output(reply: Reply, seconds: float, is_over: bool) -> int:
    prompt, text = reply.prompt, reply.received()
    limit = sizes.output_limit(prompt) or sizes.whole_output(prompt)
    if not is_over and not prompt.model.stream:
        return limit  # its progress is unknown, and the provider keeps writing after a disconnect
    seen = len(text.encode(errors="replace")) - _saved_by_words(text)
    unseen = int(seconds * _UNSEEN_THINKING_PER_SECOND) if prompt.model.traits.thinking else 0
    return min(seen + unseen + (0 if is_over else _TOKENS_IN_FLIGHT), limit)


def _saved_by_words(text: str) -> int:
    """How far a token a byte overcounts: four lower-case letters or spaces take two tokens at most."""
    return 2 * text.encode(errors="replace").translate(_WORDLIKE).count(b"\1\1\1\1")
