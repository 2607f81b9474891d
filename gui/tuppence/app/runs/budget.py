"""Keeps every model call within the caps, and writes it to the ledger."""

import asyncio
import os
import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.app.spending import wording
from tuppence.app.spending.caps import STAND_IN, Fit, WorstCase, holds_on, presumed_cost, shared_caps
from tuppence.core.errors import BudgetError, Remedy, SettingsError
from tuppence.core.events import Event, ModelCallEnded, ModelWaiting, RunEnding, Status
from tuppence.core.messages import AssistantMessage, Finish, Notice, UserMessage
from tuppence.core.requests import CapReached, PriceUnknown
from tuppence.core.usage import Cost, CostBasis, ModelCall, Price, Purpose, Usage
from tuppence.llm import pricing
from tuppence.llm.calls import sizes
from tuppence.llm.calls.prompt import Prompt
from tuppence.store.chat_info import ChatInfo
from tuppence.store.entries import LedgerEntry
from tuppence.store.keys import StateKey
from tuppence.store.ledger import Hold, Reservation, SharedSpend

_POLL_SECONDS = 0.05
_OUTPUT_IF_LOST = 4096
_SMALLEST_ROOM = 1024
_OVERRUN_TOLERATED = 1.1  # providers count a few tokens of their own
_MAY_GO_UNPRICED = StateKey("unpriced", bool, False)  # by model


class BudgetFeature(Feature):
    """Install it last: it must see the prompt as it will be sent."""

    def __init__(self, services: Services, chat: ChatInfo, payer: Run) -> None:
        """`payer` is the chat's own run or, for a sub-agent, the one that it works for."""
        self._services, self._chat, self._payer, self._allowance = services, chat, payer, payer.allowance
        self._requests = payer.requests
        self._reservation_id: str | None = None
        self._held = Decimal(0)
        self._limited_by: CapReached | None = None
        self._told: set[str] = set()
        self._last_limit: int | None = None
        self._overrun = 0  # the longest answer that passed its limit

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        """Commit the reservation and the messages before the call is sent, so that both survive a crash."""
        previous = self._chat.last_counted
        likely = sizes.likely_tokens(prompt.size, previous)
        prompt = await self._within_caps(replace(prompt, likely_tokens=likely, previous=previous))
        await self._services.database.committed()
        return prompt

    async def _within_caps(self, prompt: Prompt) -> Prompt:
        self._release()
        self._limited_by = None
        if prompt.model.is_local:
            return prompt
        key = self._services.spending.key_of(prompt.model.provider, Path(self._chat.project))
        self._reservation_id, awaited = os.urandom(8).hex(), ""
        while True:
            self._follow_settings()
            prompt, worst = await self._worst_case(prompt, key)
            fit, standing = await self._reserve(self._reservation_id, prompt, key, worst)
            if fit.waits_at:
                awaited = await self._wait(holds_on(fit.waits_at, key, standing), awaited)
                continue
            reached = self._reached(prompt, worst, fit, key, standing)
            if reached and not fit.output:
                awaited = ""
                await self._pause(reached)
                continue
            self._limited_by, self._last_limit = reached, fit.output
            return replace(prompt, max_output=fit.output)

    def on_event(self, event: Event) -> None:
        if isinstance(event, ModelCallEnded):
            self._services.ledger.record(self._entry(event.call), self._reservation_id)
            self._reservation_id = None
            self._count(event.call)
        if isinstance(event, ModelCallEnded | RunEnding):
            self._release()

    async def after_step(self, answer: AssistantMessage) -> bool:
        """If a cap cut the answer short, pause, and continue the answer once the cap is raised."""
        if not (self._limited_by and answer.finish is Finish.LENGTH):
            return False
        await self._pause(self._limited_by)
        if answer.text.strip() and not answer.tool_calls:
            self.add(UserMessage("Continue."))
        return True

    def _count(self, call: ModelCall) -> None:
        spent, presumed = (call.cost and call.cost.usd) or Decimal(0), presumed_cost(call)
        self._allowance.spent += spent
        self._allowance.presumed += presumed
        if limited := self._limited_by:
            cap = replace(
                limited.cap, spent=limited.cap.spent + spent, presumed=limited.cap.presumed + presumed
            )
            self._limited_by = replace(limited, cap=cap)
        if call.usage and self._last_limit and call.usage.output > self._last_limit * _OVERRUN_TOLERATED:
            self._overrun = max(self._overrun, call.usage.output)

    def _follow_settings(self) -> None:
        """Another window or an editor may have changed a cap."""
        with suppress(SettingsError):  # while the file has a mistake, the last good caps hold
            self._services.settings.load()
        self._allowance.follow(self._services.settings.config.budget)

    async def _worst_case(self, prompt: Prompt, key: str) -> tuple[Prompt, WorstCase]:
        bound = sizes.most_tokens(prompt)
        prompt, price = await self._priced(prompt, key, bound)
        wanted = self._wanted_output(prompt)
        is_limited = sizes.output_limit(replace(prompt, max_output=wanted)) and not self._overrun
        unlimited = None if is_limited else max(sizes.whole_output(prompt), self._overrun)
        return prompt, WorstCase(price, bound, wanted, unlimited, prompt.most_search_fees)

    async def _priced(self, prompt: Prompt, key: str, tokens: int) -> tuple[Prompt, Price]:
        services, ref = self._services, prompt.model.ref
        while True:
            if not prompt.model.price:  # the user may have just given one
                with suppress(SettingsError):  # or removed its provider
                    priced = replace(prompt.model, price=services.catalog.model(ref).price)
                    prompt = replace(prompt, model=priced)
            if pricing.needs_table(prompt.model):
                await services.prices.load()
            if price := pricing.dearest_price(prompt, time.time(), tokens):
                return prompt, price
            if not self._requests:
                if self._allowance.is_users_own or self._has_shared_caps(key):
                    raise BudgetError(wording.unpriced_refusal(prompt.model), Remedy.OPEN_SETTINGS)
                if self._allowance.cap():
                    self._tell_once(wording.stand_in(prompt.model))
            elif not services.state.get(_MAY_GO_UNPRICED.of(ref)):
                if await self._requests.ask(PriceUnknown(ref)):
                    services.state.set(_MAY_GO_UNPRICED.of(ref), True)
                continue
            return prompt, STAND_IN

    async def _reserve(self, id: str, prompt: Prompt, key: str, worst: WorstCase) -> tuple[Fit, SharedSpend]:
        ledger, stand_in = self._services.ledger, STAND_IN if worst.price is STAND_IN else None

        def reservation_for(fit: Fit) -> Reservation:
            estimate = Usage(worst.input_tokens, output=min(fit.output, _OUTPUT_IF_LOST))
            if_lost = self._if_lost(prompt, key, None if stand_in else worst.price, estimate)
            return Reservation(fit.amount, if_lost)

        def decide(standing: SharedSpend) -> tuple[tuple[Fit, SharedSpend], Reservation | None]:
            fit = worst.fit(own_caps + shared_caps(budget, key, standing))
            return (fit, standing), reservation_for(fit) if fit.output else None

        own_caps = self._allowance.cap()
        fit, standing = worst.fit(own_caps), SharedSpend()
        # Hold the amount before any `await`, since other runs may share the allowance.
        self._hold(fit.amount if fit.output else Decimal(0))
        if fit.output and self._has_shared_caps(key):
            await self._services.database.committed()  # needed to see caps that other processes raised
            budget = self._services.spending.budget()
            fit, standing = await ledger.reserve_if(id, key, decide, stand_in)
        elif fit.output:
            ledger.reserve(id, reservation_for(fit))
        self._hold(fit.amount if fit.output else Decimal(0))
        return fit, standing

    def _has_shared_caps(self, key: str) -> bool:
        return bool(shared_caps(self._services.settings.config.budget, key, SharedSpend()))

    def _reached(
        self, prompt: Prompt, worst: WorstCase, fit: Fit, key: str, standing: SharedSpend
    ) -> CapReached | None:
        if not (cap := fit.tightest):
            return None
        stuck = [it for it in holds_on(cap, key, standing) if it.is_suspended and cap.stuck]
        reasons = [wording.suspended(it, self._title(it)) for it in stuck]
        if prompt.search:
            reasons.append(wording.search_ceiling(prompt.search))
        if worst.unlimited:
            reasons.append(wording.unlimited(prompt.model, worst.unlimited))
        if worst.price is STAND_IN:
            reasons.append(wording.stand_in(prompt.model))
        needed = worst.cost(2 * fit.output) if fit.output else fit.amount
        return CapReached(cap, needed, tuple(reasons), worst.price is not STAND_IN)

    async def _wait(self, holds: list[Hold], awaited: str) -> str:
        """Returns whose calls it waits for. The user is told only when that differs from `awaited`."""
        hold = next((it for it in holds if not it.is_suspended), None)
        holder = (
            wording.holder(hold, self._title(hold)) if hold else f"the other calls of {self._allowance.name}"
        )
        if holder != awaited:
            self.emit(ModelWaiting(Status.WAITING_FOR_BUDGET, waits_for=holder))
            if hold and hold.process and not self._requests:  # a script's log shows no status line
                self._tell_once(f"Near a spending cap, so waiting for {holder}.")
        await asyncio.sleep(_POLL_SECONDS)
        return holder

    async def _pause(self, reached: CapReached) -> None:
        if not self._requests:
            raise BudgetError(wording.stop(reached), Remedy.CONTINUE)
        if raised := await self._requests.ask(reached):
            self._payer.raise_cap(raised.limit)

    def _title(self, hold: Hold) -> str:
        chat = self._services.index.find(hold.chat)
        return chat.title if chat else ""

    def _tell_once(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self.add(Notice(text))

    def _wanted_output(self, prompt: Prompt) -> int:
        """Some servers refuse a limit that the rest of the context could not hold."""
        wanted, window = prompt.max_output or prompt.model.output_limit, pricing.context_window(prompt.model)
        used = prompt.likely_tokens * 5 // 4
        return min(wanted, max(window - used, _SMALLEST_ROOM)) if window else wanted

    def _if_lost(self, prompt: Prompt, key: str, price: Price | None, estimate: Usage) -> LedgerEntry:
        fees = prompt.most_search_fees
        cost = Cost(price.of(estimate), CostBasis.ESTIMATED) if price else Cost(None, CostBasis.UNKNOWN)
        call = ModelCall(
            started=time.time(),
            purpose=prompt.purpose,
            position=prompt.end,
            provider=prompt.model.provider.id,
            model=prompt.model.id,
            asked=prompt.model.id,
            key_name=key.partition("/")[2],
            estimate=estimate,
            rates=price,
            cost=cost + Cost(fees or None, cost.basis),
            searches=prompt.search.most if prompt.search else 0,
            search_fees=fees,
        )
        return self._entry(call)

    def _entry(self, call: ModelCall) -> LedgerEntry:
        payer = self._payer
        is_in_the_chat = payer.info is self._chat and call.purpose is not Purpose.SEARCH
        position = call.position if is_in_the_chat else len(payer.messages)
        return LedgerEntry(payer.info.id, payer.info.project, replace(call, position=position))

    def _hold(self, amount: Decimal) -> None:
        self._allowance.held += amount - self._held
        self._held = amount

    def _release(self) -> None:
        self._hold(Decimal(0))
        if self._reservation_id:
            self._services.ledger.release(self._reservation_id)
            self._reservation_id = None
