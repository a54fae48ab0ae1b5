import json

import deltaloom as dl
from tests.corpus.recordings import COMPLETE, RECORDINGS, each
from tests.support import answered, calls_of, check_expected, expected_of, run, strings_in


@each(RECORDINGS)
def test_a_recording_gives_its_expected_result(path):
    check_expected(path)


@each(COMPLETE)
def test_a_cut_recording_loses_nothing_but_its_end(path):
    data = path.read_bytes()
    whole = run(data)[1]
    for eighth in range(1, 8):
        _, partial, error = run(data[: len(data) * eighth // 8])
        assert type(error) is dl.IncompleteStreamError or partial.content == whole.content
        assert whole.text.startswith(partial.text)
        assert all(call in calls_of(whole) for call in calls_of(partial))


def shapes(value, trail=()):
    """The kinds of block in a request, each with the keys and kinds that lead to it."""
    if isinstance(value, list):
        return {shape for item in value for shape in shapes(item, trail)}
    if not isinstance(value, dict):
        return set()
    kind = value.get("type") if value.get("type") != "message" else None
    trail = (*trail, kind or value.get("role"))
    held = ("content", "parts", "tool_calls", "reasoning_details", "summary")
    keys = {
        (*trail, key) for key in value if value[key] and not kind and key not in (*held, "type")
    }
    return {trail, *keys}.union(*(shapes(value.get(key), (*trail, key)) for key in held))


@each([path for path in COMPLETE if path.with_suffix(".next.json").exists()])
def test_our_request_has_what_the_provider_accepted_back(path):
    accepted = json.loads(path.with_suffix(".next.json").read_bytes())
    message = dl.from_dict(dl.to_dict(run(path.read_bytes())[1].message))
    (ours,) = dl.to_request(answered(message), path.parent.name).values()
    needed = strings_in(dl.to_dict(message)) & strings_in(accepted)
    opaque = strings_in(expected_of(path).get("opaque", []))
    names = {
        value
        for call in expected_of(path).get("tool_calls", ())
        for value in (call.get("id"), call["name"])
    }
    assert needed & (opaque | names) <= strings_in(ours)
    # The clients that made these requests drop some things, which we send back.
    kept_by_us = {
        "reasoning",
        "reasoning_details",
        "tool_plan",
        "id",
        "phase",
        "status",
        "output_text",
    }
    assert all(kept_by_us & set(shape) for shape in shapes(ours[1:]) - shapes(accepted))
