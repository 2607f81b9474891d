"""Reads the ledger."""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import Any

from tuppence.core.ids import ChatId
from tuppence.store import entries
from tuppence.store.database import Database
from tuppence.store.entries import LedgerEntry, dollars
from tuppence.store.totals import Grouping, Period, Totals, UsageReport

_SUMS = """sum(calls), sum(input), sum(cache_read), sum(output), sum(cost), sum(saved),
    sum(unpriced), sum(estimated), sum(local)"""
_BY_CHAT = "totals INDEXED BY totals_by_chat WHERE grouping = 'chat'"
_CHARTED = 5
_NAMES = {
    Grouping.MODEL: "provider || '/' || model",
    Grouping.PROJECT: "project",
    Grouping.KEY: "provider || '/' || key_name",
    Grouping.CHAT: "chat",
}


class Reports:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def report(self, period: Period, grouping: Grouping) -> UsageReport:
        return await self._database.query(lambda connection: _report(connection, period, grouping))

    async def chat_totals(self, active_since: date) -> dict[str, Totals]:
        """Totals by top-level chat or batch, including its sub-agents and items."""
        top = "substr(name, 1, instr(name || '.', '.') - 1)"
        active = f"SELECT DISTINCT {top} AS top FROM totals WHERE grouping = 'chat' AND day >= ?"
        within = f"name >= top AND name < top || '/' AND {top} = top"
        sql = f"SELECT top, {_SUMS} FROM ({active}) CROSS JOIN {_BY_CHAT} AND {within} GROUP BY top"
        return await self._by_name(sql, active_since.isoformat())

    async def totals_within(self, batch: ChatId) -> dict[str, Totals]:
        sql = f"SELECT name, {_SUMS} FROM {_BY_CHAT} AND name > ?1 || '.' AND name < ?1 || '/' GROUP BY name"
        return await self._by_name(sql, batch)

    async def of_chat(self, chat: ChatId, latest: int) -> tuple[Totals, list[LedgerEntry]]:
        """A chat's totals, and its `latest` last calls, the oldest first."""

        def work(connection: sqlite3.Connection) -> tuple[Totals, list[LedgerEntry]]:
            sums = f"SELECT name, {_SUMS} FROM {_BY_CHAT} AND name = ?"
            rows = connection.execute(
                f"{entries.SELECT} WHERE chat = ? ORDER BY id DESC LIMIT ?", (chat, latest)
            )
            return _totals(connection.execute(sums, (chat,)).fetchone()), [*map(entries.from_row, rows)][::-1]

        return await self._database.query(work)

    async def calls_in(
        self, period: Period, grouping: Grouping, name: str, skip: int, count: int
    ) -> list[LedgerEntry]:
        """The newest first."""
        sql = f"""{entries.SELECT} WHERE day BETWEEN ? AND ? AND {_NAMES[grouping]} = ?
            ORDER BY day DESC, id DESC LIMIT ? OFFSET ?"""
        values = *period.days, name, count, skip
        return await self._database.query(lambda it: [*map(entries.from_row, it.execute(sql, values))])

    async def each_call(self, period: Period, consume: Callable[[Iterator[LedgerEntry]], None]) -> None:
        """Stream the period's calls to `consume`, the oldest first. It runs in a thread."""
        sql = f"{entries.SELECT} WHERE day BETWEEN ? AND ? ORDER BY day, id"
        await self._database.query(lambda it: consume(map(entries.from_row, it.execute(sql, period.days))))

    async def _by_name(self, sql: str, *values: str) -> dict[str, Totals]:
        rows = await self._database.query(lambda it: [*map(_totals, it.execute(sql, values))])
        return {totals.name: totals for totals in rows}


def _report(connection: sqlite3.Connection, period: Period, grouping: Grouping) -> UsageReport:
    def select(columns: str, by: Grouping, rest: str = "", *more: str) -> list[Any]:
        sql = f"SELECT {columns} FROM totals WHERE grouping = ? AND day BETWEEN ? AND ? {rest}"
        return connection.execute(sql, (by, *period.days, *more)).fetchall()

    by_cost = "GROUP BY name ORDER BY sum(cost) DESC, sum(calls) DESC"
    groups = [_totals(row) for row in select(f"name, {_SUMS}", grouping, by_cost)]
    charted: dict[str, dict[date, Decimal]] = {it.name: {} for it in groups[:_CHARTED] if it.usd}
    among = f"AND name IN ({', '.join('?' * len(charted))})"
    for name, day, cost in select("name, day, cost", grouping, among, *charted):
        charted[name][date.fromisoformat(day)] = dollars(cost)
    chats = groups
    if grouping is not Grouping.CHAT:
        rows = select("name, sum(calls), sum(cost)", Grouping.CHAT, f"{by_cost} LIMIT 1")
        chats = [Totals(name, calls, usd=dollars(cost)) for name, calls, cost in rows]
    # Every grouping gives the same total. Grouping by key has the fewest rows.
    [total] = select(f"'', {_SUMS}", Grouping.KEY)
    days = select("day, sum(cost)", Grouping.KEY, "GROUP BY day")
    [(searches, fees)] = connection.execute(
        "SELECT sum(searches), sum(search_fees) FROM calls WHERE searches > 0 AND day BETWEEN ? AND ?",
        period.days,
    )
    return UsageReport(
        _totals(total),
        groups,
        chats[0] if chats and chats[0].usd else None,
        {date.fromisoformat(day): dollars(cost) for day, cost in days},
        charted,
        searches or 0,
        dollars(fees),
    )


def _totals(row: tuple[Any, ...]) -> Totals:
    calls, input, cache_read, output, cost, saved, *kinds = (value or 0 for value in row[1:])
    return Totals(row[0] or "", calls, input, cache_read, output, dollars(cost), dollars(saved), *kinds)
