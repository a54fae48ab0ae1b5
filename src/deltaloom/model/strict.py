"""A cattrs converter that checks JSON values instead of coercing them, and explains failures."""

from collections.abc import Callable
from enum import Enum
from typing import Any, get_args, get_origin

from cattrs import BaseValidationError, Converter, ForbiddenExtraKeysError, transform_error
from cattrs.cols import is_sequence, list_structure_factory

Hook = Callable[[Any, Any], Any]

_JSON_NAMES: dict[type, str] = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "a boolean",
    list: "an array",
    dict: "an object",
    type(None): "null",
}
# What cattrs and the classes' own validators raise for bad data.
INVALID = (BaseValidationError, ForbiddenExtraKeysError, ValueError, TypeError, RecursionError)


def expect(value: Any, kind: type) -> Any:
    if type(value) is kind:
        return value
    if issubclass(kind, Enum):  # cattrs gives the subclasses of str and int the same hook
        return kind(value)
    if kind is float and type(value) is int:
        return float(value)
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    if isinstance(value, (list, tuple) if kind is list else kind) and type(value) is not bool:
        return value
    found = _JSON_NAMES.get(type(value), type(value).__name__)
    raise ValueError(f"expected {_JSON_NAMES.get(kind, kind.__name__)}, got {found}")


def strict_converter() -> Converter:
    converter = Converter()
    for scalar in (str, int, float, bool):
        converter.register_structure_hook(scalar, expect)

    def array_hook(cls: Any) -> Hook:
        # Left alone, cattrs would take a string for the list of its characters.
        items = list_structure_factory(cls if get_args(cls) else list[Any], converter)
        container = tuple if (get_origin(cls) or cls) is tuple else list
        return lambda value, _: container(items(expect(value, list), cls))

    converter.register_structure_hook_factory(is_sequence, array_hook)
    return converter


def explain(error: BaseException, spell: Callable[[str], str] = str) -> str:
    """Each fault in a failed conversion with its path, such as `$.items[2].price: missing`."""
    faults = (line.rpartition(" @ ") for line in transform_error(error, "$", _describe))
    return "; ".join([f"{spell(path)}: {fault}" for fault, _, path in faults][:10])


def _describe(error: BaseException, _: type | None) -> str:
    if isinstance(error, KeyError):
        return "missing"
    if isinstance(error, ForbiddenExtraKeysError):
        return "unknown key " + ", ".join(sorted(map(repr, error.extra_fields)))
    return f"{error!s:.200}"
