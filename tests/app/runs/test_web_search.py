from urllib.parse import urlencode

import pytest

from tests.app.money import ledger
from tests.fakes.wire import Answer, Raw, call
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError
from tuppence.core.messages import ToolResult, ToolStatus
from tuppence.core.requests import Approval
from tuppence.core.secrets import masked
from tuppence.core.sources import Source

PAGE = {"url": "https://flask.example/", "title": "Flask", "content": "A web framework"}


def searxng(config, server, answer=None, query="flask", rule="allow", path=""):
    rules = f'[permission]\nweb_search = "{rule}"\n' if rule else ""
    config.write_text(f'{config.read_text()}[search]\nsearxng = "{server.url}{path}"\n{rules}')
    server.pages[f"/search?{urlencode({'q': query, 'format': 'json'})}"] = answer or {"results": [PAGE]}


def search(server, query="flask"):
    server.script(Answer(calls=[call("web_search", query=query)]), "Done")


def queries(server):
    return [it for it in server.lookups if it.path.startswith("/search")]


def is_offered(server):
    return "web_search" in [it["function"]["name"] for it in server.requests[-1].body["tools"]]


async def test_it_is_offered_only_where_the_user_has_a_search(lab, server, config, project):
    (project / ".tuppence").mkdir()
    (project / ".tuppence/config.toml").write_text(f'[search]\nsearxng = "{server.url}"\n')
    search(server)
    await lab.send()
    assert not is_offered(server)
    assert not queries(server)
    searxng(config, server)
    search(server)
    await lab.send()
    assert is_offered(server)
    assert len(queries(server)) == 1


async def test_it_asks_before_the_first_query_in_a_project_and_works_in_plan_mode(lab, server, config):
    searxng(config, server, rule="")
    search(server)
    running = lab.send(mode=Mode.PLAN)
    [asked] = await until(lab.asked)
    assert server.url in asked.request.reason
    assert not queries(server)
    lab.answer(Approval(True, always=True))
    await running
    await lab.restart()
    assert lab.messages(ToolResult)[0].detail.items == ((PAGE["url"], "Flask · flask.example"),)
    lab.use(lab.app.chats.new(lab.project))
    search(server)
    await lab.send()
    assert (len(lab.asked()), len(queries(server))) == (1, 2)
    assert not any(it.searches for it in await ledger(lab))


@pytest.mark.parametrize(("rule", "sent"), [("", 0), ("deny", 0), ("allow", 1)])
async def test_an_unattended_run_needs_a_rule(lab, server, config, rule, sent):
    searxng(config, server, rule=rule)
    search(server)
    await lab.send(can_ask=False)
    assert len(queries(server)) == sent
    assert rule or 'web_search = "allow"' in lab.messages(ToolResult)[0].output


async def test_queries_and_results_are_masked(lab, server, config):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    searxng(config, server, {"results": [PAGE | {"content": token}]}, query=masked(f"is {token} valid"))
    search(server, f"is {token} valid")
    await lab.send()
    [result] = lab.messages(ToolResult)
    assert result.status is ToolStatus.DONE
    assert token not in repr(result) + queries(server)[0].path


@pytest.mark.parametrize("path", ["/", "/search", "/search?q=%s"])
async def test_an_address_works_as_people_paste_it_and_results_are_bounded(lab, server, config, path):
    pages = [
        {"url": f"https://a.example/{it}", "title": "t" * 999, "content": "c" * 9999} for it in range(200)
    ]
    searxng(config, server, {"results": [{"url": None}, *pages]}, path=path)
    search(server)
    await lab.send()
    [result] = lab.messages(ToolResult)
    assert result.summary == "10 sources"
    assert len(result.output) < 6000


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (Raw("Forbidden", 403), "Add json to search.formats"),
        (Raw("<html>", content_type="text/html"), "Check its address"),
        (Raw("", 302, headers={"location": "/elsewhere"}), "redirects to /elsewhere"),
        (Raw(b" " * 5_000_001), "larger than 5 MB"),
        ({"results": [], "unresponsive_engines": [["brave", "timeout"]]}, "brave: timeout"),
    ],
    ids=["403", "html", "redirect", "large", "engines"],
)
async def test_a_failure_says_what_to_change(lab, server, config, answer, advice):
    searxng(config, server, answer)
    search(server)
    await lab.send()
    [result] = lab.messages(ToolResult)
    assert result.status is ToolStatus.FAILED
    assert advice in result.output


@pytest.mark.parametrize("address", ["searx.example", "ftp://searx.example", "http://me:pw@searx.example"])
async def test_a_wrong_address_is_not_saved(lab, address):
    with pytest.raises(SettingsError, match="SearXNG's address"):
        await lab.app.settings.change({("search", "searxng"): address})


@pytest.mark.parametrize(
    "url",
    [
        "javascript:alert(1)",
        "file:///a",
        "https://",
        "https://a.example@b.example",
        "https://a\n.b",
        "http://[",
    ],
)
def test_only_plain_web_addresses_are_links(url):
    assert not Source(url).host
    assert Source("HTTPS://bücher.example/a").host == "xn--bcher-kva.example"
