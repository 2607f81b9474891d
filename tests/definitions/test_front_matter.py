import json
import string

import yaml
from hypothesis import given
from hypothesis import strategies as st

from tuppence.definitions.front_matter import fields

PLAIN = string.ascii_lowercase + string.digits
texts = st.text('ab1 #:,.&!-/{}[]"\\é', max_size=8)
trees = st.recursive(texts, lambda it: st.lists(it, max_size=3) | st.dictionaries(texts, it, max_size=3))


def as_yaml_reads(written):
    return yaml.load(f"model: {written}", yaml.BaseLoader)


@given(st.sampled_from(f"{PLAIN}é_"), st.text(f"{PLAIN} ,./-", max_size=12))
def test_plain_words_read_as_in_yaml(first, rest):
    written = first + rest
    assert fields(f"model: {written}") == as_yaml_reads(written)


@given(st.dictionaries(texts, trees, max_size=3))
def test_json_reads_as_in_yaml(value):
    written = json.dumps(value)
    assert fields(f"model: {written}") == as_yaml_reads(written)
