from base64 import b64encode
from decimal import Decimal

import pytest

from tests.fakes.wire import SIGNATURE, Answer, Raw, call
from tests.llm.serving import point_at, validate
from tests.pictures import attached, picture
from tuppence.app.runs.options import RunOptions
from tuppence.core.errors import Remedy
from tuppence.core.events import Outcome
from tuppence.core.messages import Notice, UserMessage
from tuppence.llm.calls import sizes
from tuppence.llm.calls.failures import Failure
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.models.model import Traits

SHOT = attached()
ENCODED = b64encode(SHOT.image)
BLIND = Raw({"error": {"message": "image input is not supported - hint: provide the mmproj"}}, 500)
PROTOCOLS = pytest.mark.parametrize(
    ("kind", "ref"),
    [
        ("anthropic", "anthropic/claude-sonnet-5-6"),
        ("openai-responses", "openai/gpt-6.2-sol"),
        ("openai-chat", "openrouter/some/model"),
        ("mistral", "mistral/mistral-large-4"),
        ("gemini", "google/gemini-4-neon"),
        ("ollama", "ollama/llava"),
    ],
)


def show(lab, model=None, image=SHOT, **options):
    lab.chat.choose(model)
    return lab.chat.send("What is this?", RunOptions(**options), attachments=(image,))


def use(lab, server, config, monkeypatch, ref):
    point_at(server, config, monkeypatch, ref.partition("/")[0])
    lab.app.settings.load()


@PROTOCOLS
async def test_an_attached_image_is_sent_as_each_sdk_would(lab, server, config, monkeypatch, kind, ref):
    use(lab, server, config, monkeypatch, ref)
    server.script("Red.")
    assert (await show(lab, ref)).outcome is Outcome.DONE
    validate(kind, server.requests[0].body)
    assert server.requests[0].content.count(ENCODED) == 1


@PROTOCOLS
async def test_read_shows_an_image(lab, server, config, monkeypatch, project, kind, ref):
    use(lab, server, config, monkeypatch, ref)
    (project / "shot.png").write_bytes(picture())
    server.script(Answer(calls=[call("read", path="shot.png"), call("read", path="a.txt")]), "Red.", "Bye.")
    assert (await lab.send(model=ref)).outcome is Outcome.DONE
    assert (await lab.send("Thanks")).outcome is Outcome.DONE
    for request in server.requests[1:]:
        validate(kind, request.body)
        assert request.content.count(ENCODED) == 1


async def test_earlier_images_become_text_for_a_model_without_vision(lab, server):
    lab.app.catalog.remember(lab.app.catalog.providers()["lab"], {"blind": Traits(vision=False)})
    server.script("Red.", "Yes.", "Still red.")
    await show(lab)
    await lab.send("Sure?", model="lab/blind")
    await lab.restart()
    await lab.send("And now?", model="lab/m")
    assert [ENCODED in it.content for it in server.requests] == [True, False, True]
    assert b"This image is not shown" in server.requests[1].content


async def test_a_new_image_is_never_left_out_in_silence(lab, server):
    lab.app.catalog.remember(lab.app.catalog.providers()["lab"], {"m": Traits(vision=False)})
    server.script("Fine.")
    assert "cannot see images" in str((await show(lab)).error)
    assert not server.requests
    lab.chat.note(Notice("Dropped.", drops_images=True))
    assert (await lab.chat.resume(RunOptions())).outcome is Outcome.DONE


async def test_a_server_that_turns_out_blind_fails_a_new_image_and_does_without_an_old_one(lab, server):
    server.script(BLIND, "Red.", BLIND, "Yes.")
    ended = await show(lab)
    assert "cannot see images" in str(ended.error)
    assert len(server.requests) == 1
    await lab.chat.resume(RunOptions())
    assert (await lab.send("Sure?")).outcome is Outcome.DONE
    assert ENCODED not in server.requests[-1].content
    assert "left out" in lab.messages(Notice)[-1].text


async def test_dropping_a_rejected_image_revives_the_chat(lab, server, config, monkeypatch):
    use(lab, server, config, monkeypatch, "anthropic/claude-sonnet-5-6")
    refusal = Raw({"error": {"message": "messages.0.content.0.image: Could not process image"}}, 400)
    server.script(Answer("Red.", thinking="Hm."), refusal, "Fine.")
    await show(lab, "anthropic/claude-sonnet-5-6")
    assert Remedy.DROP_THE_IMAGES in (await lab.send("More")).error.remedies
    lab.chat.note(Notice("Dropped.", drops_images=True))
    assert (await lab.chat.resume(RunOptions())).outcome is Outcome.DONE
    assert ENCODED not in server.requests[-1].content
    assert SIGNATURE.encode() not in server.requests[-1].content


@pytest.mark.parametrize(
    ("model", "size", "billed"),
    [
        ("pixtral-large", (1568, 1568), 98 * 99),
        ("gemini-3-pro", (32, 32), 1120),
        ("gemini-2.5-flash", (1568, 257), 258 * (7 * 2 + 1)),
        ("meta-llama/Llama-3.2-90B-Vision", (561, 561), 4 * 1601),
        ("gpt-4.1-nano", (1248, 1248), 2.46 * 39 * 39),
        ("gpt-4o-mini", (1568, 700), 2833 + 8 * 5667),
    ],
)
async def test_the_bound_on_a_prompt_covers_what_an_image_is_billed(lab, model, size, billed):
    message = UserMessage("Look", attachments=(attached(size),))
    prompt = Prompt(lab.app.catalog.model(f"lab/{model}"), "", [message])
    prompt = Prompt(prompt.model, "", prompt.messages, size=sizes.SizeCounter().measure(prompt))
    assert billed < sizes.most_tokens(prompt) < billed * 5


async def test_an_image_that_could_pass_the_cap_is_not_sent(lab, server):
    lab.chat.listeners.append(lambda event: lab.chat.asked and lab.chat.stop())
    server.script("Red.")
    images = tuple(attached((1568, 1568), f"{number}.png") for number in range(4))
    ended = await lab.chat.send("Look", RunOptions(max_cost=Decimal("0.05")), attachments=images)
    assert ended.outcome is not Outcome.DONE
    assert not server.requests
    lab.use(lab.app.chats.new(lab.project))
    assert (await lab.send("Look", max_cost=Decimal("0.05"))).outcome is Outcome.DONE


@pytest.mark.parametrize(
    ("status", "message", "is_blind"),
    [
        (400, "Image input modality is not enabled for models/gemma-3-1b-it", True),
        (400, "Image input is not enabled for this model", True),
        (
            400,
            "A request containing images has been given to a model which does not have the 'vision' capability.",
            True,
        ),
        (400, "Image inputs are not supported by this model.", True),
        (400, "this model does not support image input", True),
        (400, "Invalid content type. image_url is only supported by certain models.", True),
        (400, "messages[1]: unknown variant `image_url`, expected `text`", True),
        (404, "No endpoints found that support image input", True),
        (400, "Too much media: 0 document pages + 107 images > 100", False),
        (400, "Unable to process input image. Please retry", False),
        (400, "Too many images in request. Max is 10.", False),
    ],
)
async def test_a_blind_model_is_told_from_a_refused_image(lab, server, status, message, is_blind):
    server.script(Raw({"error": {"message": message}}, status))
    error = (await show(lab)).error
    assert error.failure is (Failure.NO_VISION if is_blind else Failure.BAD_IMAGE)
    assert Remedy.DROP_THE_IMAGES in error.remedies
