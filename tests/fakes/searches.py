"""Each vendor's answer to a web search, whole or streamed."""

from tests.fakes.wire import Raw, sse

URL, TITLE, TEXT = "https://flask.example/changes", "Changes", "Flask 4 is out."
MODELS = {
    "anthropic": "claude-sonnet-4-5",
    "openai": "gpt-5",
    "google": "gemini-3-flash-preview",
    "xai": "grok-4.3",
    "openrouter": "vendor/m",
}


def vendor_config(server, vendor, model=None, stream=True, priced=True):
    model, path = model or MODELS[vendor], "" if vendor in ("anthropic", "google") else "/v1"
    price = "price = { input = 2.0, output = 10.0 }" * priced
    return f"""default_model = "{vendor}/{model}"
[providers.{vendor}]
base_url = "{server.url}{path}"
[providers.{vendor}.models."{model}"]
stream = {str(stream).lower()}
{price}
"""


def anthropic(count=1, results=None):
    page = {"url": URL, "title": TITLE}
    listed = [{"type": "web_search_result", "encrypted_content": "x", **page}]
    citation = {"type": "web_search_result_location", "cited_text": "Quoted", "encrypted_index": "x", **page}
    use = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}
    result = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": results or listed}
    text = {"type": "text", "text": TEXT, "citations": [] if results else [citation]}
    counts = {"web_search_requests": count, "web_fetch_requests": 0}
    usage = {"input_tokens": 1000, "output_tokens": 100, "server_tool_use": counts}
    whole = {"id": "m1", "type": "message", "role": "assistant", "model": MODELS["anthropic"]}
    deltas = [{"type": "citations_delta", "citation": it} for it in text["citations"]]
    events = [{"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}]
    for block, changes in (
        (use, [{"type": "input_json_delta", "partial_json": '{"query": "q"}'}]),
        (result, []),
        ({"type": "text", "text": ""}, [*deltas, {"type": "text_delta", "text": TEXT}]),
    ):
        events.append({"type": "content_block_start", "content_block": block})
        events += [{"type": "content_block_delta", "delta": it} for it in changes]
        events.append({"type": "content_block_stop"})
    events.append({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage})
    whole |= {"content": [use, result, text], "stop_reason": "end_turn", "usage": usage}
    return whole, [*events, {"type": "message_stop"}]


def _responses(usage, **more):
    note = {"type": "url_citation", "url": URL, "title": TITLE, "start_index": 0, "end_index": 5}
    output = [
        {"type": "web_search_call", "id": "w1", "status": "completed", "action": {"type": "search"}},
        {"type": "message", "content": [{"type": "output_text", "text": TEXT, "annotations": [note]}]},
    ]
    usage = {"input_tokens": 1000, "output_tokens": 100} | usage
    whole = {"status": "completed", "output": output, "usage": usage, **more}
    begun = {"type": "response.created", "response": {"tool_usage": {"web_search": {"num_requests": 0}}}}
    done = [
        {"type": "response.output_item.done", "output_index": at, "item": it} for at, it in enumerate(output)
    ]
    return whole, [begun, *done, {"type": "response.completed", "response": whole}]


def openai(count=1):
    return _responses({}, tool_usage={"web_search": {"num_requests": count}})


def xai(count=1):
    details = {"web_search_calls": count}
    return _responses(
        {"cost_in_usd_ticks": (3 + 5 * count) * 10**7, "server_side_tool_usage_details": details}
    )


def google(count=1):
    grounding = {
        "webSearchQueries": ["", "q 0", *(f"q {number}" for number in range(count))],
        "groundingChunks": [{"web": {"uri": URL, "title": TITLE}}],
    }
    candidate = {
        "content": {"parts": [{"text": TEXT}]},
        "finishReason": "STOP",
        "groundingMetadata": grounding,
    }
    whole = {
        "candidates": [candidate],
        "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 100},
    }
    return whole, [{"usageMetadata": {"promptTokenCount": 9}}, whole]


def openrouter(count=1):
    note = {"type": "url_citation", "url_citation": {"url": URL, "title": TITLE, "content": "Quoted"}}
    message = {"content": TEXT, "annotations": [note]}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "cost": (3 + 7 * count) / 1000}
    usage["server_tool_use_details"] = {"web_search_requests": count}
    whole = {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}
    end = {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage}
    return whole, [{"choices": [{"delta": message}]}, end, "[DONE]"]


ANSWERS = {it.__name__: it for it in (anthropic, openai, google, xai, openrouter)}


def streamed(events):
    return Raw(map(sse, events), content_type="text/event-stream")


def searched(vendor, count=1, stream=True):
    whole, events = ANSWERS[vendor](count)
    return streamed(events) if stream else Raw(whole)
