from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Literal, TypedDict

import attrs
import pytest

import deltaloom as dl
from tests.support import block, chat, collect


class Unit(StrEnum):
    CELSIUS = "c"


@attrs.define
class Day:
    on: date
    high: float
    unit: Unit = Unit.CELSIUS


@dataclass
class Report:
    days: list[Day]
    tags: tuple[str, ...] = ()
    code: int | str | None = None
    pair: tuple[int, str] | None = None


class Query(TypedDict):
    city: str
    exact: bool
    mode: Literal["now", "week"]


def parse(value, cls):
    return dl.ToolCallPart("c", "f", value).parse(cls)


def test_attrs_classes_dataclasses_and_typed_dicts():
    value = {
        "days": [{"on": "2027-01-02", "high": 3, "unit": "c"}],
        "tags": ["a"],
        "code": "x",
        "pair": [1, "b"],
    }
    assert parse(value, Report) == Report([Day(date(2027, 1, 2), 3.0)], ("a",), "x", (1, "b"))
    query = {"city": "Oslo", "exact": False, "mode": "now"}
    assert parse(query, Query) == query


@pytest.mark.parametrize(
    ("value", "cls", "said"),
    [
        ({"days": [{"on": "2027-01-02"}]}, Report, "$.days[0].high: missing"),
        (
            {"days": [{"on": "2027-01-02", "high": "3"}]},
            Report,
            "$.days[0].high: expected a number",
        ),
        ({"days": [], "tags": "abc"}, Report, "$.tags: expected an array, got a string"),
        ({"days": [], "code": True}, Report, "$.code"),
        ({"days": [5]}, Report, "$.days[0]"),
        (
            {"city": None, "exact": True, "mode": "now"},
            Query,
            "$.city: expected a string, got null",
        ),
        ({"city": "", "exact": "false", "mode": "now"}, Query, "$.exact: expected a boolean"),
        ({"city": "", "exact": True, "mode": "soon"}, Query, "$.mode"),
    ],
)
def test_a_wrong_value_is_never_coerced_and_its_field_is_named(value, cls, said):
    with pytest.raises(dl.ParseError) as raised:
        parse(value, cls)
    assert said in str(raised.value)


def test_the_answer_is_the_text_after_the_last_tool():
    completion = collect(
        *block(0, {"type": "text", "text": "Let me look."}),
        *block(1, {"type": "server_tool_use"}),
        *block(2, {"type": "text", "text": '```json\n{"days": []}\n```'}),
        {"type": "message_stop"},
    )
    assert completion.parse(Report) == Report([])


@pytest.mark.parametrize(
    ("chunk", "said"),
    [
        (chat("length", content='{"days": []}'), "cut off"),
        (chat("content_filter", content='{"days": []}'), "filtered"),
        (chat("stop", refusal="No."), "refused"),
        (chat("stop", content="Sure!"), "not JSON"),
    ],
)
def test_an_answer_that_is_not_whole_says_so(chunk, said):
    with pytest.raises(dl.ParseError, match=said):
        collect(chunk).parse(Report)
