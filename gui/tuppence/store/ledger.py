"""Writes the ledger: a row for every model call, and a reservation for each one under way."""

import os
import sqlite3
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tuppence.core.usage import CostBasis, Price
from tuppence.store import entries
from tuppence.store.database import Database
from tuppence.store.entries import Entry, as_json, dollars, units
from tuppence.store.locks import FileLock

T = TypeVar("T")

_RESERVE = "INSERT INTO reservations VALUES (?, ?, ?, ?, ?)"


class Spending(Struct, frozen=True):
    """By all processes, in local time. "Key" is the one that was asked about."""

    today: Decimal = Decimal(0)
    month: Decimal = Decimal(0)
    key_month: Decimal = Decimal(0)
    held: Decimal = Decimal(0)
    key_held: Decimal = Decimal(0)


class Reservation(Struct, frozen=True):
    amount: Decimal
    if_lost: Entry  # what the ledger gets if the process dies first


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._owner = f"process-{os.urandom(8).hex()}"
        self._alive = self._lock_of(self._owner)

    def record(self, entry: Entry, reservation_id: str | None = None) -> None:
        self._database.write(entries.INSERT, *entries.to_row(entry, reservation_id))
        self._database.commit_soon()

    def reserve(self, id: str, reservation: Reservation) -> None:
        """For when no cap is shared with others, so that there is nothing to wait for."""
        self._alive.acquire()
        self._database.write(_RESERVE, *self._row(id, reservation))
        self._database.commit_soon()

    async def reserve_if(
        self, id: str, key: str, decide: Callable[[Spending], tuple[T, Reservation | None]]
    ) -> T:
        """Decide and reserve in one transaction, so that no two calls count on the same money."""

        def work(connection: sqlite3.Connection) -> T:
            self._settle_the_dead(connection)
            decision, reservation = decide(_spending(connection.execute, key))
            if reservation:
                connection.execute(_RESERVE, self._row(id, reservation))
            return decision

        self._alive.acquire()
        return await self._database.transact(work)

    def release(self, id: str) -> None:
        self._database.write("DELETE FROM reservations WHERE id = ?", id)
        self._database.commit_soon()

    def spending(self, key: str = "") -> Spending:
        return _spending(lambda sql, values: self._database.read(sql, *values), key)

    async def settle_the_dead(self) -> None:
        if self._database.read("SELECT 1 FROM reservations WHERE owner != ? LIMIT 1", self._owner):
            await self._database.transact(self._settle_the_dead)

    async def apply_price(self, provider: str, model: str, price: Price) -> set[str]:
        """Price the calls that had none, in rows of their own. Returns their chats."""

        def work(connection: sqlite3.Connection) -> set[str]:
            unpriced = (
                "WHERE calls.basis = 'unknown' AND call_id IS NULL AND provider = ? AND ? IN (model, asked)"
            )
            rows = connection.execute(f"{entries.SELECT} {unpriced}", (provider, model))
            for entry in (found := [*map(entries.from_row, rows)]):
                call = replace(entry.call, rates=price)
                usage, basis = (
                    call.estimate or call.usage,
                    CostBasis.ESTIMATED if call.estimate else CostBasis.PRICED,
                )
                assert usage
                late = entry.id, as_json(price), units(price.of(usage)), basis, units(call.saved)
                connection.execute("INSERT INTO late_prices VALUES (?, ?, ?, ?, ?)", late)
            return {entry.chat for entry in found}

        return await self._database.transact(work)

    def close(self) -> None:
        self._alive.remove()

    def _row(self, id: str, reservation: Reservation) -> tuple[object, ...]:
        call = reservation.if_lost.call
        return (
            id,
            self._owner,
            f"{call.provider}/{call.key_name}",
            units(reservation.amount),
            as_json(reservation.if_lost),
        )

    def _lock_of(self, owner: str) -> FileLock:
        return FileLock(self._database.path.parent / "locks" / owner)

    def _settle_the_dead(self, connection: sqlite3.Connection) -> None:
        """A process holds its lock for as long as it lives, so a free lock means that it crashed."""
        others = connection.execute(
            "SELECT DISTINCT owner FROM reservations WHERE owner != ?", (self._owner,)
        )
        for (owner,) in others.fetchall():
            if (lock := self._lock_of(owner)).acquire():
                lock.remove()
                lost = connection.execute("SELECT id, entry FROM reservations WHERE owner = ?", (owner,))
                for id, entry in lost.fetchall():
                    connection.execute(
                        entries.INSERT, entries.to_row(msgspec.json.decode(entry, type=Entry), id)
                    )


def _spending(
    query: Callable[[str, tuple[str, ...]], Iterable[tuple[int | None, ...]]], key: str
) -> Spending:
    today = date.today()
    [spent] = query(
        """SELECT sum(cost * (day = ?)), sum(cost), sum(cost * (name = ?))
        FROM totals WHERE grouping = 'key' AND day BETWEEN ? AND ?""",
        (today.isoformat(), key, f"{today:%Y-%m}-01", f"{today:%Y-%m}-31"),
    )
    [held] = query("SELECT sum(amount), sum(amount * (key = ?)) FROM reservations", (key,))
    return Spending(*map(dollars, (*spent, *held)))
