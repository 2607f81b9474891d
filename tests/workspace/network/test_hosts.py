from hypothesis import given
from hypothesis import strategies as st

from tuppence.workspace.network.hosts import Host


@given(st.text("aZ.:[]/@-01é \r\n", max_size=12) | st.ip_addresses().map(lambda it: f"[{it}]:81"))
def test_a_host_is_refused_or_has_one_spelling_that_is_safe_in_a_header(text):
    try:
        host = Host.parse(text)
    except ValueError:
        return
    assert Host.parse(host.authority) == host
    assert host.fits(host.authority)
    assert host.authority.isascii()
    assert len(host.authority.split()) == 1
