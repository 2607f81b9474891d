"""`tuppence usage`: the ledger."""

import argparse
import io
import json
import sys
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from functools import partial

from msgspec import to_builtins

from tuppence.app.application import Application
from tuppence.app.display.figures import cost_text, dollars, searches_text
from tuppence.app.spending.export import write_csv
from tuppence.cli.json_lines import spending
from tuppence.cli.terminal import printable
from tuppence.core.errors import SettingsError
from tuppence.core.text import counted
from tuppence.core.usage import CostBasis
from tuppence.store.entries import LedgerEntry
from tuppence.store.totals import Grouping, Period, UsageReport


async def usage(app: Application, options: argparse.Namespace) -> int:
    await app.ledger.record_crashed_calls()
    period = Period(options.first or date.min, options.last or date.max)
    if period.first > period.last:
        raise SettingsError(f"--from {period.first} is after --to {period.last}. Swap them.")
    titles = await app.index.titles()
    if options.csv:
        assert isinstance(sys.stdout, io.TextIOWrapper)
        sys.stdout.reconfigure(newline="")
        await app.reports.each_call(period, partial(write_csv, sys.stdout, titles))
    elif options.json:
        await app.reports.each_call(period, _write_json)
    else:
        _write_table(await app.reports.report(period, Grouping(options.by)), options.by, titles)
    return 0


def _write_json(entries: Iterator[LedgerEntry]) -> None:
    total, unpriced = Decimal(0), 0
    print('{"calls": [', end="")
    for index, entry in enumerate(entries):
        call = entry.call
        total += (call.cost and call.cost.usd) or 0
        unpriced += bool(call.cost and call.cost.basis is CostBasis.UNKNOWN)
        fields = {
            "time": datetime.fromtimestamp(call.started).astimezone().isoformat(timespec="seconds"),
            "project": entry.project,
            "chat": entry.chat,
            "purpose": call.purpose,
            "provider": call.provider,
            "model": call.model,
            "key": call.key_name,
            "rates": call.rates and {name: float(rate) for name, rate in to_builtins(call.rates).items()},
            "billed": call.cost is not None,
            "searches": call.searches,
            "search_fees_usd": float(call.search_fees),
        }
        print(",\n" if index else "\n", json.dumps(fields | spending(call.usage, call.cost)), sep="", end="")
    print(f'\n], "cost_usd": {float(total)}, "unpriced_calls": {unpriced}}}')


def _write_table(report: UsageReport, by: str, titles: dict[str, str]) -> None:
    lines: list[tuple[str, ...]] = [(by.capitalize(), "Calls", "Input", "Cached", "Output", "Cost")]
    for it in [*report.groups, report.total]:
        name = "Total" if it is report.total else printable(titles.get(it.name, it.name.rstrip("/") or "/"))
        counts = (f"{count:,}" for count in (it.calls, it.input, it.cache_read, it.output))
        lines.append((name, *counts, cost_text(it.cost) or "$0"))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    if report.searches:
        print(f"The total includes {searches_text(report.searches, report.search_fees)}.")
    if report.total.saved > 0:
        print(f"Caching saved {dollars(report.total.saved)}.")
    if report.total.unpriced:
        print(f"The total leaves out {counted(report.total.unpriced, 'call')} with no known price.")
