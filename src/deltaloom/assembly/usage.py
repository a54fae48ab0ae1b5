"""Token counts: the latest non-zero value of each stands, and none is ever summed over events."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from attrs import frozen

from deltaloom.model.completion import Usage

Count = Literal["input", "output", "total", "cache_read", "cache_write", "reasoning", "tool_input"]


@frozen
class UsageKeys:
    """What a format's usage keys mean. A `nested` key holds an object with more of them."""

    meanings: Mapping[str, Count | Literal["nested"]]
    cache_is_apart: bool = False
    reasoning_is_apart: bool = False

    def merge(self, counts: dict[str, int], report: dict[str, Any]) -> None:
        meanings = self.meanings
        for key, value in report.items():
            if key not in meanings:
                continue
            name = meanings[key]
            if name == "nested":
                self.merge(counts, value if type(value) is dict else {})
                continue
            count = value if type(value) is int else _as_count(value)
            if count or (count == 0 and name not in counts):
                counts[name] = count

    def usage(self, counts: dict[str, int]) -> Usage | None:
        if not counts:
            return None
        given, made, total = map(counts.get, ("input", "output", "total"))
        read, written, reasoning = map(counts.get, ("cache_read", "cache_write", "reasoning"))
        given = _sum(given, counts.get("tool_input"))
        if self.cache_is_apart:
            given = _sum(given, read, written)
        if self.reasoning_is_apart and reasoning and total == _sum(given, reasoning):
            made = reasoning  # the total shows that an earlier output count no longer holds
        elif self.reasoning_is_apart or (reasoning and total == _sum(given, made, reasoning)):
            made = _sum(made, reasoning)
        if given is not None and made is not None:
            total = given + made
        return Usage(given, made, total, read, written, reasoning)


def _as_count(value: object) -> int | None:
    """SDKs give some counts as floats, and gateways as text."""
    try:
        return None if value is None else msgspec.convert(value, int, strict=False)
    except (msgspec.ValidationError, ValueError):
        return None


def _sum(*counts: int | None) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
