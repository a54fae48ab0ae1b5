"""The second try at a payload that does not fit its schema."""

import re
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
_PLACE = re.compile(r"at `\$([\w.\[\]]+)`$")
_TRIES = 32


def convert_leniently(fields: dict[str, Any], schema: type[T]) -> T:
    """An empty value of the wrong type, such as `""` for a list, says nothing, and is dropped."""
    for _ in range(_TRIES):
        try:
            return msgspec.convert(fields, schema, strict=False)
        except msgspec.ValidationError as error:
            if not _drop_if_empty(fields, _PLACE.search(str(error))):
                raise
    return msgspec.convert(fields, schema, strict=False)


def _drop_if_empty(holder: Any, place: re.Match[str] | None) -> bool:
    if place is None:
        return False
    *steps, last = (int(s) if s.isdigit() else s for s in re.findall(r"\w+", place[1]))
    for step in steps:
        holder = holder[step]
    if holder[last] not in (None, "", [], {}):
        return False
    del holder[last]
    return True
