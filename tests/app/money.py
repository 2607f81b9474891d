"""Sets caps and reads the ledger."""

import sys

from tests.fakes.wire import Answer
from tuppence.store.totals import Grouping, Period

RUN = [sys.executable, "-m", "tuppence", "run"]


def set_budget(config, text):
    config.write_text(f"{config.read_text()}[budget]\n{text}\n")


async def ledger(lab):
    entries = []
    await lab.app.reports.each_call(Period(), entries.extend)
    return [entry.call for entry in entries]


async def total(lab):
    """The same, however it is grouped and however it is counted."""
    reports = [await lab.app.reports.report(Period(), grouping) for grouping in Grouping]
    sums = {sum(group.usd for group in report.groups) for report in reports} | {reports[0].total.usd}
    [usd] = sums | {sum(call.cost.usd or 0 for call in await ledger(lab) if call.cost)}
    return usd


def cached(prompt, read, output=0):
    return Answer(
        "Hi", usage=(prompt, output), extra_usage={"prompt_tokens_details": {"cached_tokens": read}}
    )
