"""What all parts of one stream share: its event queue, its room under the limits, its clock."""

import sys
from collections import deque
from time import perf_counter
from typing import Any, TypeVar

from deltaloom.model.completion import Timings
from deltaloom.model.events import Event
from deltaloom.model.limits import Limits

T = TypeVar("T")
ENTRY_BYTES = 200  # charged for a label that we must remember


def discard(event: Event) -> None:
    """Takes the events of a part that is held back, or of a choice that nobody asked for."""


class Ledger:
    __slots__ = (
        "_began",
        "_first_token",
        "_parts_left",
        "_reasoning",
        "_reasoning_since",
        "_total",
        "events",
        "limits",
        "room",
    )

    def __init__(self, limits: Limits) -> None:
        self.events: deque[Event] = deque()
        self.limits = limits
        self.room = limits.message_bytes
        self._parts_left = limits.parts
        self._began = perf_counter()
        self._first_token: float | None = None
        self._reasoning: float | None = None
        self._reasoning_since: float | None = None
        self._total: float | None = None

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise self.limits.exceeded("message_bytes")

    def count_part(self) -> None:
        self._parts_left -= 1
        if self._parts_left < 0:
            raise self.limits.exceeded("parts")

    def lift_limits(self) -> None:
        self.room = self._parts_left = sys.maxsize

    def keep(self, value: T) -> T:
        """Admit a JSON value into the message, if it is within the limits."""
        if value:
            self.spend(self.measure(value))
        return value

    def measure(self, value: Any) -> int:
        """About how many bytes a JSON value holds. Raises if it is nested too deeply."""
        size, depth, level = 0, 0, [value]
        while level:
            depth += 1
            below: list[Any] = []
            for item in level:
                kind = type(item)
                if kind is str:
                    size += len(item)
                elif kind is dict or kind is list:
                    if depth > self.limits.json_depth:
                        raise self.limits.exceeded("json_depth")
                    below += item
                    if kind is dict:
                        below += item.values()
            size += 8 * len(below)
            level = below
        return size

    def note_token(self) -> None:
        if self._first_token is None:
            self._first_token = perf_counter() - self._began

    def note_reasoning(self, is_reasoning: bool) -> None:
        """Reasoning lasts from the start of a reasoning part to the start of any other."""
        if self._reasoning_since is not None or is_reasoning:
            self._reasoning = self._reasoning_so_far()
            self._reasoning_since = perf_counter() if is_reasoning else None

    def stop_clock(self) -> None:
        self.note_reasoning(False)
        self._total = perf_counter() - self._began

    def timings(self) -> Timings:
        return Timings(self._first_token, self._reasoning_so_far(), self._total)

    def _reasoning_so_far(self) -> float | None:
        if self._reasoning_since is None:
            return self._reasoning
        return (self._reasoning or 0.0) + perf_counter() - self._reasoning_since
