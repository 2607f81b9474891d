import gzip
import socket

import pytest

from tests.fakes.server import FakeServer
from tests.fakes.tls import secure_server
from tests.fakes.wire import Answer, Raw, call, sse
from tests.harness import lab_config
from tuppence.core.errors import Remedy
from tuppence.core.events import MetricsChanged, Outcome, RetryScheduled
from tuppence.core.messages import AssistantMessage
from tuppence.core.usage import CostBasis
from tuppence.llm.calls.failures import Failure
from tuppence.llm.clients import watchdog
from tuppence.llm.models.providers import Protocol

PAGE = "<!DOCTYPE html><html><body>Sign in to the proxy</body></html>"


def error(status, message, **more):
    return Raw({"error": {"message": message, **more}}, status)


@pytest.mark.parametrize(
    ("answer", "failure", "remedy"),
    [
        (
            error(429, "You exceeded your quota", code="insufficient_quota"),
            Failure.NO_CREDIT,
            Remedy.CHOOSE_MODEL,
        ),
        (error(400, "Your credit balance is too low"), Failure.NO_CREDIT, Remedy.CHOOSE_MODEL),
        (
            error(429, "Quota", details=[{"quotaId": "RequestsPerDayPerModel"}]),
            Failure.NO_CREDIT,
            Remedy.RETRY,
        ),
        (error(402, "Pay"), Failure.NO_CREDIT, Remedy.CHOOSE_MODEL),
        (error(401, "Who?"), Failure.BAD_KEY, Remedy.OPEN_SETTINGS),
        (error(404, "No model m"), Failure.NOT_FOUND, Remedy.CHOOSE_MODEL),
        (error(400, "maximum context length is 8"), Failure.OVERFLOW, Remedy.NEW_CHAT),
        (Raw(PAGE, 200, "text/html"), Failure.WEB_PAGE, Remedy.OPEN_SETTINGS),
        (Raw(PAGE, 403, "text/html"), Failure.WEB_PAGE, Remedy.OPEN_SETTINGS),
        (Raw("", 302, headers={"location": "/login"}), Failure.WEB_PAGE, Remedy.OPEN_SETTINGS),
        (Raw({"hello": "world"}), Failure.UNREADABLE, Remedy.OPEN_SETTINGS),
        (
            Raw({"error": "busy"}, 503, headers={"x-should-retry": "false"}),
            Failure.SERVER_FAULT,
            Remedy.RETRY,
        ),
        (Raw({"error": "wait"}, 429, headers={"retry-after": "3600"}), Failure.RATE_LIMITED, Remedy.RETRY),
    ],
)
async def test_a_lasting_failure_has_its_own_words_and_is_not_retried(lab, server, answer, failure, remedy):
    server.script(answer)
    ended = await lab.send()
    assert (ended.error.failure, len(server.requests)) == (failure, 1)
    assert remedy in lab.chat.messages[-1].remedies
    assert "<html>" not in lab.chat.messages[-1].text


@pytest.mark.parametrize(
    ("answer", "wait"),
    [
        (Raw({"error": "slow down"}, 429, headers={"retry-after": "0.05"}), 0.05),
        (Raw({"error": "slow down"}, 429, headers={"retry-after-ms": "20"}), 0.02),
        (Raw({"error": "slow down"}, 429, headers={"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (error(429, "Quota", details=[{"retryDelay": "0.03s"}]), 0.03),
    ],
)
async def test_the_wait_that_a_server_asks_for_is_kept(lab, server, answer, wait):
    server.script(answer, "Hi")
    assert (await lab.send()).text == "Hi"
    assert [retry.seconds for retry in lab.seen(RetryScheduled)] == [wait]
    assert "retrying" in lab.statuses()


async def test_retries_back_off_and_end(lab, server):
    mid_stream = Raw([sse({"error": {"type": "overloaded_error", "message": "Overloaded"}})])
    server.script(Raw(PAGE, 502), error(529, "busy"), mid_stream, error(500, "oops"), "never")
    assert (await lab.send(max_retries=3)).error.failure is Failure.SERVER_FAULT
    waits = [retry.seconds for retry in lab.seen(RetryScheduled)]
    assert waits == sorted(waits)
    assert len(waits) == 3


@pytest.mark.parametrize("protocol", Protocol)
async def test_a_cut_stream_never_doubles_text_or_runs_a_call(lab, server, config, protocol):
    config.write_text(lab_config(server, protocol))
    cut_after = {"openai-chat": 4, "anthropic": 9, "openai-responses": 7}.get(protocol, 3)
    server.script(
        Answer(["One ", "two"], [call("write", path="b", content="b")], cut_after=cut_after), "One two"
    )
    assert (await lab.send()).text == "One two"
    assert [message.text for message in lab.messages(AssistantMessage)] == ["One two"]
    assert not (lab.project / "b").exists()
    assert lab.seen(MetricsChanged)[-1].metrics.cost.basis is CostBasis.ESTIMATED


async def test_a_stream_that_ends_politely_but_early_is_cut_too(lab, server):
    server.script(Raw([sse({"choices": [{"delta": {"content": "Half"}}]}), b'data: {"choi']))
    ended = await lab.send(max_retries=0)
    assert (ended.error.failure, ended.text) == (Failure.CUT, "Half")


@pytest.mark.parametrize("protocol", Protocol)
async def test_keep_alives_do_not_hide_a_dead_stream(lab, server, config, monkeypatch, protocol):
    monkeypatch.setattr(watchdog, "NAMED_STALLED_AFTER", 0.1)
    monkeypatch.setattr(watchdog, "TICK", 0.02)
    config.write_text(lab_config(server, protocol, "stall_seconds = 1"))
    server.script(Answer(["a", "b", "c", "d"], hold_after=3))
    assert (await lab.send()).error.failure is Failure.STALLED
    assert "stalled" in lab.statuses()
    assert Remedy.RETRY in lab.chat.messages[-1].remedies


async def test_a_refusal_is_explained(lab, server):
    server.script(Raw([sse({"choices": [{"delta": {}, "finish_reason": "content_filter"}]})]))
    assert "declined" in str((await lab.send()).error)


async def test_a_server_that_ignores_the_wish_to_stream_is_still_read(lab, server):
    server.script(Raw({"choices": [{"message": {"content": "Whole"}, "finish_reason": "stop"}]}))
    assert (await lab.send()).text == "Whole"


async def test_a_compressed_stream_is_read(lab, server):
    events = sse({"choices": [{"delta": {"content": "Small"}, "finish_reason": "stop"}]}) + sse("[DONE]")
    server.script(Raw([gzip.compress(events)], headers={"content-encoding": "gzip"}))
    assert (await lab.send()).text == "Small"


async def test_a_server_that_is_not_there_costs_nothing(lab, config, server):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        config.write_text(config.read_text().replace(str(server.server_port), str(unheard.getsockname()[1])))
        assert (await lab.send(max_retries=1)).error.failure is Failure.UNREACHABLE
    assert lab.seen(MetricsChanged)[-1].metrics.cost is None


async def test_a_proxy_variable_is_used_but_not_for_this_machine(lab, server, config, monkeypatch):
    with FakeServer() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        far = '[providers.far]\nprotocol = "openai-chat"\nbase_url = "http://models.invalid/v1"'
        config.write_text(config.read_text() + far)
        proxy.script("By proxy")
        server.script("Direct")
        assert (await lab.send(model="far/m")).text == "By proxy"
        assert (await lab.send(model="lab/m")).text == "Direct"
        assert proxy.requests[0].path == "http://models.invalid/v1/chat/completions"


async def test_a_certificate_is_trusted_only_once_the_system_has_it(lab, config, tmp_path, monkeypatch):
    secure, certificate = secure_server(tmp_path)
    with secure:
        config.write_text(lab_config(secure))
        secure.script("Trusted")
        assert (await lab.send()).error.failure is Failure.UNTRUSTED
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        await lab.restart()
        assert (await lab.send()).outcome is Outcome.DONE
