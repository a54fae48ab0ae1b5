"""JSON that is still being written."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import deltaloom as dl
from tests.support import chat, fragment, split

TEXT = st.text(st.sampled_from('a "\\/\nu🍐é\0') | st.characters(codec="utf-8"), max_size=8)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
VALUES = st.recursive(
    SCALARS | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=12
)


def answers(pieces, question):
    assembler = dl.Assembler()
    for piece in pieces:
        assembler.feed(fragment(piece, id="c", name="f"))
        yield copy.deepcopy(getattr(assembler, question)(0))


def is_prefix(early, late):
    if type(early) is not type(late):
        return False
    if isinstance(early, dict):
        return is_prefix([[k, v] for k, v in early.items()], [[k, v] for k, v in late.items()])
    if isinstance(early, list) and early:
        last = len(early) - 1
        return (
            len(late) > last and early[:last] == late[:last] and is_prefix(early[last], late[last])
        )
    return late.startswith(early) if isinstance(early, str) else early in ([], late)


def strings_by_path(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings_by_path(item, (*path, key))
    elif value and isinstance(value, str):
        yield path, value


@settings(max_examples=250)
@given(st.dictionaries(TEXT, VALUES), st.booleans(), st.sampled_from([None, 1]), st.integers(1, 14))
def test_any_object_in_any_split_only_grows_and_ends_whole(value, ascii_only, indent, longest):
    text = json.dumps(value, ensure_ascii=ascii_only, indent=indent)
    pieces = split(text, len(text), longest)
    views = list(answers(pieces, "partial_input"))
    assert all(map(is_prefix, views, views[1:]))
    assert views[-1] == json.loads(text)
    gathered = {}
    for growth in (each for batch in answers(pieces, "growth") for each in batch):
        gathered[growth.path] = gathered.get(growth.path, "") + growth.text
    assert gathered == dict(strings_by_path(value))


@pytest.mark.parametrize(
    ("text", "view"),
    [
        ('{"pa', {}),
        ('{"a": "op', {"a": "op"}),
        ('{"a": "x\\', {"a": "x"}),
        ('{"a": "x\\\\', {"a": "x\\"}),
        ('{"a": "x\\ud83c\\udf', {"a": "x"}),
        ('{"a": [1, 23', {"a": [1]}),
        ('{"a": tru', {}),
        ('{"a": 1, oops "b": 2}', {"a": 1}),
        ('{"a": "x", "a": "y"}', {"a": "x"}),
        ('{"a": [1}, 2]', {"a": [1]}),
        ("[1, 2]", {}),
    ],
)
def test_nothing_unfinished_shows_and_bad_json_stops_the_preview(text, view):
    assert list(answers([text], "partial_input")) == [view]


def test_items_come_as_they_complete():
    batches = list(answers(['{"r": [{"a": [1]', '}, "x', '"]}'], "new_items"))
    assert batches == [
        [dl.Item(("r", 0, "a", 0), 1)],
        [dl.Item(("r", 0), {"a": [1]})],
        [dl.Item(("r", 1), "x")],
    ]


def test_the_view_is_live_and_apart_from_the_call():
    assembler = dl.Assembler()
    assembler.feed(fragment('{"a": "x', id="c", name="f"))
    view = assembler.partial_input(0)
    assembler.feed(fragment('y"}'))
    assembler.feed(chat("stop"))
    assembler.close()
    assert assembler.partial_input(0) is view
    assert view == assembler.completion.tool_calls[0].input
    assert view is not assembler.completion.tool_calls[0].input


def test_restated_arguments_restart_the_preview():
    assembler = dl.Assembler()
    call = {"type": "tool_call_delta", "id": "c", "name": "f", "argumentsMode": "replace"}
    assembler.feed(call | {"argumentsDelta": '{"a": "old'})
    assert assembler.growth(0) == [dl.Growth(("a",), "old")]
    assembler.feed(call | {"argumentsDelta": '{"a": "new'})
    assert assembler.growth(0) == [dl.Growth(("a",), "new", restart=True)]
    assert assembler.partial_input(0) == {"a": "new"}


def test_a_custom_calls_preview_is_its_text():
    assembler = dl.Assembler()
    for piece, view in (("SELECT", "SELECT"), (" 1", "SELECT 1")):
        assembler.feed(chat(tool_calls=[{"id": "c", "custom": {"name": "sql", "input": piece}}]))
        assert (assembler.partial_input(0), assembler.growth(0)) == (view, [dl.Growth((), piece)])


def test_a_json_answer_is_previewed_even_in_a_code_fence():
    pieces = ["``", "`js", 'on\n[{"a": "x', '"}]\n```']
    with dl.assemble_sync([*(chat(content=piece) for piece in pieces), chat("stop")]) as stream:
        views = [copy.deepcopy(stream.partial_output(0)) for _ in stream.text()]
    assert views == [None, None, [{"a": "x"}], [{"a": "x"}]]
    assert stream.new_items(0) == [dl.Item((0,), {"a": "x"})]


def test_an_index_without_json_is_an_error():
    with pytest.raises(dl.DeltaloomError, match="at index 3"):
        dl.Assembler().partial_input(3)
