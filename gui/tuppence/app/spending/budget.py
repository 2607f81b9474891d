"""Holds every model call to the caps, and writes it to the ledger."""

import asyncio
import os
import time
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.app.figures import cap_text, dollars
from tuppence.app.run import Run
from tuppence.app.services import Services
from tuppence.app.spending.caps import Fit, WorstCase, shared_caps
from tuppence.core.errors import BudgetError, Remedy
from tuppence.core.events import Event, ModelCallEnded, ModelWaiting, RunEnding, Status
from tuppence.core.messages import AssistantMessage, Finish, Notice, UserMessage
from tuppence.core.questions import CapReached, PriceUnknown
from tuppence.core.usage import Cost, CostBasis, ModelCall, Price, Usage
from tuppence.llm import pricing, sizes
from tuppence.llm.prompt import Prompt
from tuppence.store.chats import ChatInfo
from tuppence.store.entries import Entry
from tuppence.store.ledger import Reservation, Spending

_POLL_SECONDS = 0.05
_OUTPUT_IF_LOST = 4096
_SMALLEST_ROOM = 1024


class BudgetFeature(Feature):
    """Install it last: it must see the prompt as it will be sent."""

    def __init__(self, services: Services, chat: ChatInfo, payer: Run) -> None:
        """`payer` is the chat's own run or, for a sub-agent, the one that it works for."""
        self._services, self._chat, self._payer, self._allowance = services, chat, payer, payer.allowance
        self._ask = payer.ask if payer.options.can_ask else None
        self._reservation_id: str | None = None
        self._held = Decimal(0)
        self._limited_by: CapReached | None = None
        self._has_warned = False

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        """No request leaves before its reservation, and the messages that it holds, would survive a crash."""
        likely = sizes.likely_tokens(prompt.size, self._chat.last_counted)
        prompt = await self._within_caps(replace(prompt, likely_tokens=likely))
        await self._services.database.committed()
        return prompt

    async def _within_caps(self, prompt: Prompt) -> Prompt:
        self._release()
        self._limited_by = None
        if prompt.model.is_local:
            return prompt
        bound = sizes.most_tokens(prompt, self._chat.last_counted)
        prompt, price = await self._priced(prompt, bound)
        self._reservation_id, key = os.urandom(8).hex(), self._key(prompt)
        if price is None:
            self._services.ledger.reserve(
                self._reservation_id, Reservation(Decimal(0), self._if_lost(prompt, key, None, 0))
            )
            return prompt
        worst = WorstCase(price, bound, self._wanted_output(prompt))
        was_waiting = False
        while not (fit := await self._reserve(self._reservation_id, prompt, key, price, worst)).output:
            if fit.tightest:
                await self._pause(CapReached(fit.tightest, fit.amount))
            elif not was_waiting:
                self.emit(ModelWaiting(Status.WAITING_FOR_BUDGET))
            if was_waiting := fit.must_wait:
                await asyncio.sleep(_POLL_SECONDS)
        if fit.tightest:
            self._limited_by = CapReached(fit.tightest, worst.cost(2 * fit.output))
        return replace(prompt, max_output=fit.output)

    def on_event(self, event: Event) -> None:
        if isinstance(event, ModelCallEnded):
            call = event.call
            self._services.ledger.record(self._entry(call), self._reservation_id)
            self._reservation_id = None
            spent = (call.cost and call.cost.usd) or Decimal(0)
            self._allowance.spent += spent
            if limited := self._limited_by:
                self._limited_by = replace(limited, cap=replace(limited.cap, spent=limited.cap.spent + spent))
        if isinstance(event, ModelCallEnded | RunEnding):
            self._release()

    async def after_step(self, answer: AssistantMessage) -> bool:
        """An answer that a cap cut short is that cap's doing, and can go on once it is raised."""
        if not (self._limited_by and answer.finish is Finish.LENGTH):
            return False
        await self._pause(self._limited_by)
        if answer.text.strip() and not answer.tool_calls:
            self.add(UserMessage("Continue."))
        return True

    async def _priced(self, prompt: Prompt, tokens: int) -> tuple[Prompt, Price | None]:
        services, ref = self._services, prompt.model.ref
        while True:
            if not prompt.model.price:  # the user may have just given one
                prompt = replace(prompt, model=replace(prompt.model, price=services.catalog.model(ref).price))
            if pricing.needs_table(prompt.model):
                await services.prices.load()
            price = pricing.price_for(prompt.model, time.time(), tokens)
            if price or (self._ask and services.spending.may_go_unpriced(ref)):
                return prompt, price
            if self._ask:
                await self._ask(PriceUnknown(ref))
                continue
            problem = (
                f"{ref} has no known price, so no cap can cover it. Set its price in Settings or config.toml"
            )
            if self._allowance.is_users_own or shared_caps(
                services.settings.config.budget, self._key(prompt), Spending()
            ):
                raise BudgetError(f"{problem}, or lift the cap.", Remedy.OPEN_SETTINGS)
            if not self._has_warned:
                self._has_warned = True
                self.add(Notice(f"{problem}."))
            return prompt, None

    async def _reserve(self, id: str, prompt: Prompt, key: str, price: Price, worst: WorstCase) -> Fit:
        budget = self._services.settings.config.budget

        def reservation_for(fit: Fit) -> Reservation:
            return Reservation(fit.amount, self._if_lost(prompt, key, price, fit.output))

        def decide(spending: Spending) -> tuple[Fit, Reservation | None]:
            fit = worst.fit(own_caps + shared_caps(budget, key, spending)) if own.output else own
            return fit, reservation_for(fit) if fit.output else None

        own_caps = self._allowance.cap()
        fit = own = worst.fit(own_caps)
        # Before any wait, as others may share the allowance.
        self._hold(own.amount if own.output else Decimal(0))
        if shared_caps(budget, key, Spending()):
            fit = await self._services.ledger.reserve_if(id, key, decide)
        elif own.output:
            self._services.ledger.reserve(id, reservation_for(own))
        self._hold(fit.amount if fit.output else Decimal(0))
        return fit

    async def _pause(self, reached: CapReached) -> None:
        cap = reached.cap
        if self._ask is None:
            how = f"{'.'.join(cap.setting)} in config.toml" if cap.setting else "--max-cost"
            raise BudgetError(
                f"Stopped at the {cap_text(cap.limit)} cap for {cap.name}: {dollars(cap.spent)} is spent, "
                f"and going on could cost {dollars(reached.needed)}. Raise {how} to go on.",
                Remedy.CONTINUE,
            )
        await self._ask(reached)

    def _wanted_output(self, prompt: Prompt) -> int:
        """Some servers refuse a limit that the rest of the context could not hold."""
        wanted, window = prompt.max_output or prompt.model.output_limit, pricing.context_window(prompt.model)
        used = prompt.likely_tokens * 5 // 4
        return min(wanted, max(window - used, _SMALLEST_ROOM)) if window else wanted

    def _if_lost(self, prompt: Prompt, key: str, price: Price | None, output: int) -> Entry:
        estimate = Usage(pricing.estimate_input(prompt), output=min(output, _OUTPUT_IF_LOST))
        call = ModelCall(
            started=time.time(),
            purpose=prompt.purpose,
            position=len(prompt.messages),
            provider=prompt.model.provider.id,
            model=prompt.model.id,
            asked=prompt.model.id,
            key_name=key.partition("/")[2],
            estimate=estimate,
            rates=price,
            cost=Cost(price.of(estimate), CostBasis.ESTIMATED) if price else Cost(None, CostBasis.UNKNOWN),
        )
        return self._entry(call)

    def _entry(self, call: ModelCall) -> Entry:
        payer = self._payer
        position = call.position if payer.info is self._chat else len(payer.messages)
        return Entry(payer.info.id, payer.info.project, replace(call, position=position))

    def _key(self, prompt: Prompt) -> str:
        return self._services.spending.key_of(prompt.model.provider, Path(self._chat.project))

    def _hold(self, amount: Decimal) -> None:
        self._allowance.held += amount - self._held
        self._held = amount

    def _release(self) -> None:
        self._hold(Decimal(0))
        if self._reservation_id:
            self._services.ledger.release(self._reservation_id)
            self._reservation_id = None
