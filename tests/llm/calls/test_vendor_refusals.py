"""Answers that look like faults, and that vendors mean otherwise."""

from base64 import b64encode

import pytest

from tests.fakes.wire import Answer, Raw, call, sse
from tests.harness import lab_config
from tests.pictures import attached, picture
from tuppence.app.runs.options import RunOptions
from tuppence.core.events import ModelCallEnded, Outcome
from tuppence.core.messages import Notice
from tuppence.llm.calls.failures import Failure

READ = [call("read", path="a.txt")]


def free_tier(allowance, answer="Hi", status=413):
    """Groq's, which counts the output limit with the prompt."""

    def respond(request):
        asked = len(request.content) // 4 + request.body["max_tokens"]
        message = (
            "Request too large for model `m` in organization `org_1` service tier `on_demand` on tokens per minute "
            f"(TPM): Limit {allowance}, Requested {asked}, please reduce your message size and try again."
        )
        refusal = Raw(
            {"error": {"message": message, "type": "tokens", "code": "rate_limit_exceeded"}}, status
        )
        return refusal if asked > allowance else answer

    return respond


@pytest.mark.parametrize("status", [413, 429])
async def test_an_output_limit_past_the_allowance_is_lowered_for_good(lab, server, project, status):
    (project / "a.txt").write_text("alpha beta\n" * 300)
    server.script(*[free_tier(8000, Answer(calls=READ), status)] * 2, free_tier(8000), free_tier(8000))
    assert (await lab.send()).outcome is Outcome.DONE
    assert (await lab.send("More")).outcome is Outcome.DONE
    first, second, *later = server.requests
    assert second.body["max_tokens"] == 8000 - len(first.content) // 4
    assert len(later) == 2  # though the prompt grew, neither was refused


async def test_a_prompt_past_the_allowance_stops_at_once(lab, server):
    server.script(free_tier(8000))
    error = (await lab.send("word " * 8000)).error
    assert (error.failure, len(server.requests)) == (Failure.PAST_ALLOWANCE, 1)
    assert "prompt alone is too big" in str(error)


async def test_a_server_that_always_wants_a_little_less_is_given_up(lab, server):
    message = "Request too large on tokens per minute (TPM): Limit 8000, Requested 8001"
    server.script(*[Raw({"error": {"message": message}}, 413)] * 9)
    assert ((await lab.send()).outcome, len(server.requests)) == (Outcome.FAILED, 4)


async def test_a_spent_minute_is_still_waited_for(lab, server):
    message = "Rate limit reached on tokens per minute (TPM): Limit 8000, Used 7000, Requested 2000"
    server.script(Raw({"error": {"message": message, "code": "rate_limit_exceeded"}}, 429), "Hi")
    assert (await lab.send()).outcome is Outcome.DONE
    assert server.requests[0].body == server.requests[1].body


@pytest.mark.parametrize(
    ("protocol", "model", "answers", "outcome"),
    [
        ("anthropic", "lab/m", [Answer(calls=READ), ""], Outcome.DONE),
        ("openai-chat", "lab/anthropic/claude-sonnet-5-6", [Answer(calls=READ), ""], Outcome.DONE),
        ("anthropic", "lab/m", [""], Outcome.FAILED),
        ("anthropic", "lab/m", [Answer(calls=READ), Answer(length=True)], Outcome.FAILED),
        ("ollama", "lab/m", [Answer(calls=READ), ""], Outcome.FAILED),
    ],
)
async def test_claude_may_end_without_words_after_its_tools(
    lab, server, config, protocol, model, answers, outcome
):
    config.write_text(lab_config(server, protocol))
    lab.app.settings.load()
    server.script(*answers, "Next", "")
    assert (await lab.send(model=model)).outcome is outcome
    assert (await lab.send("And now?")).outcome is Outcome.DONE
    assert (await lab.send("And now?")).outcome is Outcome.FAILED


@pytest.mark.parametrize("is_streamed", [True, False])
@pytest.mark.parametrize("code", ["bio_policy", "cyber_policy", "misalignment_policy_violation"])
async def test_a_safety_stop_is_one_request_and_a_refusal(lab, server, config, code, is_streamed):
    config.write_text(lab_config(server, "openai-responses"))
    explanation = "It touched the rate limit of a thing. " * 30 + "The end."
    said = {
        "code": code,
        "message": "This was flagged.",
        "misalignment": {"detailed_explanation": explanation},
    }
    response = {"status": "failed", "output": [], "error": said}
    server.script(Raw(sse({"type": "response.failed", "response": response}) if is_streamed else response))
    error = (await lab.send(stream=is_streamed)).error
    assert (error.failure, len(server.requests), len(lab.seen(ModelCallEnded))) == (Failure.DECLINED, 1, 1)
    assert f"This was flagged. {explanation}" in str(error)


async def test_a_failed_response_that_is_a_fault_is_retried(lab, server, config):
    config.write_text(lab_config(server, "openai-responses"))
    response = {"status": "failed", "output": [], "error": {"code": "server_error", "message": "Oops"}}
    server.script(Raw(sse({"type": "response.failed", "response": response})), "Hi")
    assert (await lab.send()).outcome is Outcome.DONE


SHOTS = tuple(attached((20 + number, 20), f"{number}.png") for number in range(5))


def shots_in(request):
    return [number for number, it in enumerate(SHOTS) if b64encode(it.image) in request.content]


def too_many(most):
    message = f"Total number of images exceeds the maximum allowed of {most}."
    return Raw({"object": "error", "message": message, "type": "invalid_request_error", "code": "3051"}, 400)


async def test_the_newest_images_within_the_listed_limit_are_sent(lab, server, project):
    server.pages["/v1/models"] = {"data": [{"id": "m", "max_images": 3}]}
    await lab.app.checks.test(lab.app.catalog.providers()["lab"], None)
    (project / "new.png").write_bytes(picture())
    server.script("One", Answer(calls=[call("read", path="new.png")]), "Two")
    await lab.chat.send("Look", RunOptions(), attachments=SHOTS[:3])
    assert not lab.messages(Notice)
    await lab.chat.send("Look", RunOptions(), attachments=SHOTS[3:])
    assert list(map(shots_in, server.requests)) == [[0, 1, 2], [2, 3, 4], [3, 4]]
    assert server.requests[2].content.count(b"data:image") == 3
    assert [it.text for it in lab.messages(Notice)] == [
        "This model takes 3 images at a time, so only the newest are sent."
    ]


async def test_a_limit_on_images_is_learned_from_the_refusal(lab, server):
    server.script(too_many(2), "One", "Two")
    assert (await lab.chat.send("Look", RunOptions(), attachments=SHOTS)).outcome is Outcome.DONE
    assert "takes 2 images" in lab.messages(Notice)[0].text
    await lab.send("Again")
    assert list(map(shots_in, server.requests)) == [[0, 1, 2, 3, 4], [3, 4], [3, 4]]


async def test_a_limit_on_images_that_was_kept_is_not_tried_again(lab, server):
    server.script(*[too_many(2)] * 5)
    error = (await lab.chat.send("Look", RunOptions(), attachments=SHOTS)).error
    assert (error.failure, len(server.requests)) == (Failure.BAD_IMAGE, 2)
