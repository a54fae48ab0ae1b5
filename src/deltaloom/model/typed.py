"""A model's JSON as the user's own types."""

import re
from datetime import date, datetime
from typing import Any, TypeVar
from uuid import UUID

from cattrs.strategies import configure_union_passthrough

from deltaloom import jsontext
from deltaloom.model.completion import Completion, FinishReason
from deltaloom.model.errors import ParseError
from deltaloom.model.strict import INVALID, expect, explain, strict_converter

T = TypeVar("T")

_converter = strict_converter()
# Without bool, which cattrs would then let through wherever an int may stand.
configure_union_passthrough(str | int | float | None, _converter)
_converter.register_structure_hook(date, lambda text, cls: cls.fromisoformat(expect(text, str)))
_converter.register_structure_hook(datetime, _converter.get_structure_hook(date))
_converter.register_structure_hook(UUID, lambda text, _: UUID(expect(text, str)))

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_NOT_AN_ANSWER = {
    None: "the answer is unfinished",
    FinishReason.LENGTH: "the answer was cut off at the length limit",
    FinishReason.CONTENT_FILTER: "the answer was refused or filtered by the provider",
}


def structure(value: Any, cls: type[T], what: str) -> T:
    try:
        return _converter.structure(value, cls)
    except INVALID as error:
        name = getattr(cls, "__name__", cls)
        raise ParseError(f"{what} does not fit {name}: {explain(error)}") from None


def structure_answer(completion: Completion, cls: type[T]) -> T:
    if completion.refusal:
        raise ParseError("the model refused to answer; see completion.refusal")
    if reason := _NOT_AN_ANSWER.get(completion.finish_reason):
        raise ParseError(reason)
    text = _last_answer(completion).strip()
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1]
    try:
        value = jsontext.loads(text.encode(), finite=True)
    except (*jsontext.UNREADABLE, RecursionError) as error:
        raise ParseError(f"the answer is not JSON: {error}") from None
    return structure(value, cls, "the answer")


def _last_answer(completion: Completion) -> str:
    """The text without the remarks that a model makes before it uses a tool."""
    pieces: list[str] = []
    for part in reversed(completion.content):
        if part.type == "text" and (part.extra or {}).get("phase") != "commentary":
            pieces.append(part.text)
        elif part.type != "reasoning" and any(pieces):
            break
    return "".join(reversed(pieces))
