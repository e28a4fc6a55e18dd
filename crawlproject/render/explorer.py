"""Scrolls a loaded page and presses its buttons, for as long as that shows new links or text."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from crawlproject.render.decide.controls import Action, Control, action_of
from crawlproject.render.decide.exploring import MOST_ROUNDS, MOST_SECONDS, MOST_STEPS, Exploration, Limit, PressQueue

_PATIENT_STEPS = 3  # in a row with nothing new, in which a page's timers are waited for
_CAREFUL_STEPS = 10  # after these, each step covers a share of what is left
_HURRIED_SHARE = 0.2


class LoadedPage(Protocol):
    """The part of a visit that the explorer uses."""

    @property
    def seconds_used(self) -> float: ...
    @property
    def is_late(self) -> bool: ...
    @property
    def loads(self) -> int: ...
    @property
    def is_loading(self) -> bool: ...
    async def call(self, function: str, *arguments: object) -> Any: ...
    async def wait_for_reaction(self, has_reacted: Callable[[], Awaitable[bool]] | None = None) -> None: ...
    def restart_clock(self) -> None: ...
    def allow_more_loads(self) -> None: ...


@dataclass(frozen=True, slots=True)
class _Survey:
    panels: list[int]  # the window and inner panels that are not at their ends
    watched: bool  # a script listens for scrolling
    controls: list[Control] = field(default_factory=list)


class _LimitReached(Exception):
    def __init__(self, limit: Limit) -> None:
        self.limit = limit


class Explorer:
    def __init__(self, page: LoadedPage, exploration: Exploration) -> None:
        self._page = page
        self._result = exploration
        self._queue = PressQueue()
        self._rounds: Counter[Action] = Counter()
        self._gains = 0
        self._began = page.seconds_used
        self._selector = {"auto": None, "off": ""}.get(exploration.click, exploration.click)

    async def explore(self) -> None:
        try:
            survey = await self._scroll(await self._survey())
            while chosen := self._queue.next(self._pressable(survey)):
                gained = await self._press(*chosen)
                survey = await self._survey()
                if gained:
                    survey = await self._scroll(survey)
        except _LimitReached as reached:
            self._result.limit = reached.limit

    async def _survey(self) -> _Survey:
        found = json.loads(await self._page.call("survey", self._selector))
        return _Survey(found["panels"], found["watched"], [Control(**control) for control in found["controls"]])

    def _pressable(self, survey: _Survey) -> list[tuple[Action, Control]]:
        judged = [(Action.CHOSEN if self._selector else action_of(control), control) for control in survey.controls]
        return [(action, control) for action, control in judged if action and self._result.is_worth_trying(action)]

    async def _scroll(self, survey: _Survey) -> _Survey:
        """Gives the survey that holds afterwards."""
        if not survey.panels:
            return survey
        if not (survey.watched and self._result.is_worth_trying(Action.SCROLL)):
            if self._result.scrolls and not self._result.has_gained(Action.SCROLL):
                return survey
            if not await self._ends_have_news():
                return survey
        self._result.note(Action.SCROLL, [])
        while survey.panels and self._rounds[Action.SCROLL] < MOST_ROUNDS:
            gains = self._gains
            for panel in survey.panels:
                await self._scroll_panel(panel)
            survey = await self._survey()
            if self._gains == gains:
                break
        return survey

    async def _ends_have_news(self) -> bool:
        """One jump is cheap enough for any page. If it shows something, the page is scrolled from its top."""
        self._begin_step()
        self._result.scrolls += 1
        await self._page.call("jumpToEnds")
        await self._page.wait_for_reaction()
        if has_news := bool(await self._page.call("hasNews")):
            await self._page.call("rewind")
            await self._page.wait_for_reaction()
            await self._record(Action.SCROLL)
        return has_news

    async def _scroll_panel(self, panel: int) -> None:
        fruitless, may_retry = 0, False
        while self._rounds[Action.SCROLL] < MOST_ROUNDS:
            self._begin_step()
            loads, gains = self._page.loads, self._gains
            share = _HURRIED_SHARE if fruitless >= _CAREFUL_STEPS else 0
            moved, is_at_end = await self._page.call("scroll", panel, share)
            self._result.scrolls += bool(moved)
            if self._page.is_loading or not await self._record(Action.SCROLL):
                is_patient = fruitless < _PATIENT_STEPS and await self._page.call("isBusy", 0)
                if is_at_end or is_patient or self._page.is_loading:
                    await self._page.wait_for_reaction(lambda: self._record(Action.SCROLL))
            fruitless = fruitless + 1 if self._gains == gains else 0
            if not fruitless and (is_at_end or self._page.loads != loads):
                self._count_round(Action.SCROLL)
                may_retry = True
            if is_at_end and fruitless and may_retry:  # a feed ignores scrolling for a while after each batch
                may_retry = False
                await self._page.call("stepBack", panel)
            elif not moved or (is_at_end and fruitless):
                return

    async def _press(self, action: Action, control: Control) -> bool:
        self._begin_step()
        if action is Action.TAB or (action in (Action.NEXT, Action.PAGE) and self._result.has_gained(Action.SCROLL)):
            await self._page.call("rewind")  # so that the next view is read from its top
        gains = self._gains
        self._result.presses += 1
        self._result.note(action, [])
        await self._page.call("press", control.id)

        async def has_reacted() -> bool:
            return not await self._page.call("isBusy", 20) and await self._record(action)

        await self._page.wait_for_reaction(has_reacted)
        await self._record(action)
        gained = self._gains > gains
        self._queue.note(action, control, gained)
        if self._count_round(action):
            self._queue.close(action)
        return gained

    async def _record(self, action: Action) -> bool:
        if news := json.loads(await self._page.call("record")):
            self._gains += 1
            self._result.note(action, news)
            self._page.allow_more_loads()
        return bool(news)

    def _count_round(self, action: Action) -> bool:
        """True if it was the last. Other actions go on, so that an endless feed does not hide the tabs beside it."""
        self._rounds[action] += 1
        if is_last := self._rounds[action] >= MOST_ROUNDS:
            self._result.limit = Limit.ROUNDS
        return is_last

    def _begin_step(self) -> None:
        if self._page.is_late:
            raise _LimitReached(Limit.TIMEOUT)
        if self._page.seconds_used - self._began > MOST_SECONDS:
            raise _LimitReached(Limit.SECONDS)
        if self._result.scrolls >= MOST_STEPS:
            raise _LimitReached(Limit.STEPS)
        self._page.restart_clock()
