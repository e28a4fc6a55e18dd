"""Scrolling and pressing: what is tried next, where it ends, and what it has shown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from crawlproject.render.decide.controls import Action, Control

MOST_ROUNDS = 100  # of one action on a page: presses, or batches that scrolling loads
MOST_STEPS = 1000  # of scrolling
MOST_SECONDS = 120  # waits for a host's delay aside

_MOST_FRUITLESS = 8  # presses of one action in a row
_REPEATED = (Action.CHOSEN, Action.MORE, Action.NEXT)
_ORDER = list(Action)


class Limit(StrEnum):
    ROUNDS = "rounds"
    STEPS = "steps"
    SECONDS = "seconds"
    TIMEOUT = "timeout"
    SIZE = "size"


@dataclass(slots=True)
class Exploration:
    """What may be done with one page, and what came of it."""

    click: str  # the option
    is_worth_trying: Callable[[Action], bool]
    scrolls: int = 0
    presses: int = 0
    limit: Limit | None = None
    finds: dict[Action, set[str]] = field(default_factory=dict)  # by each action that was tried: new links and texts

    def note(self, action: Action, news: Iterable[str]) -> None:
        self.finds.setdefault(action, set()).update(news)

    def has_gained(self, action: Action) -> bool:
        return bool(self.finds.get(action))

    @property
    def useful(self) -> list[Action]:
        return [action for action in Action if self.has_gained(action)]


class PressQueue:
    """Chooses the next control. Pages make their buttons anew, so one is also known by a label that it alone has."""

    def __init__(self) -> None:
        self._done: dict[Action, set[int | str]] = {action: set() for action in Action}
        self._fruitless: Counter[Action] = Counter()
        self._closed: set[Action] = set()

    def next(self, controls: Sequence[tuple[Action, Control]]) -> tuple[Action, Control] | None:
        labels = Counter(_label(control) for _, control in controls)

        def is_open(action: Action, control: Control) -> bool:
            if action in self._closed or self._fruitless[action] >= _MOST_FRUITLESS:
                return False
            done, label = self._done[action], _label(control)
            if action is Action.PAGE:  # a pager above a list and one below it are the same
                return control.number != 1 and label not in done
            return control.id not in done and not (labels[label] == 1 and label in done)

        waiting = [(action, control) for action, control in controls if is_open(action, control)]
        return min(waiting, key=lambda entry: _priority(*entry), default=None)

    def note(self, action: Action, control: Control, gained: bool) -> None:
        self._fruitless[action] = 0 if gained else self._fruitless[action] + 1
        if not (gained and action in _REPEATED):
            self._done[action] |= {control.id, _label(control)}
        if gained and action is Action.NEXT:  # it leads through the pages that the numbers would
            self._fruitless[Action.PAGE] = _MOST_FRUITLESS
        if gained and action in (Action.NEXT, Action.PAGE, Action.TAB):  # a new view, perhaps with the same buttons
            self._done[Action.MORE].clear()
            self._done[Action.DISCLOSURE].clear()
        if gained and action is Action.TAB:
            for within in (Action.NEXT, Action.PAGE):
                self._done[within].clear()
                self._fruitless[within] = 0

    def close(self, action: Action) -> None:
        self._closed.add(action)


def _label(control: Control) -> str:
    return control.text or control.label


def _priority(action: Action, control: Control) -> tuple[int, int]:
    return _ORDER.index(action), (control.number or 0) if action is Action.PAGE else 0
