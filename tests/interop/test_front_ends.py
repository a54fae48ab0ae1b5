"""Real clients of each protocol rebuild the message from what we relay."""

import json

import openai
import pytest

from deltaloom.relay import encoder_for
from tests.corpus.recordings import RECORDINGS, each
from tests.interop.sdks import ASK, clients
from tests.support import DATA, run, streams_in

PATHS = [*RECORDINGS, *streams_in(DATA / "quirks")] if RECORDINGS else []


def relayed(path, protocol):
    events, completion, error = run(path.read_bytes())
    encoder = encoder_for(protocol)
    body = b"".join(map(encoder.encode, events)) + (encoder.fail(error) if error else b"")
    return body, {
        "text": completion.text + (completion.refusal or ""),
        "reasoning": completion.reasoning,
        "calls": [
            [call.tool_call_id, call.tool_name, call.input] for call in completion.tool_calls
        ],
        "failed": error is not None,
    }


@pytest.mark.parametrize("protocol", ["ai-sdk", "ag-ui"] if PATHS else [])
def test_an_npm_client_rebuilds_every_stream(node, protocol):
    bodies, expected = zip(*(relayed(path, protocol) for path in PATHS), strict=True)
    rebuilt = node(
        "rebuild.mjs", {"protocol": protocol, "bodies": [body.decode() for body in bodies]}
    )
    for path, theirs, ours in zip(PATHS, rebuilt, expected, strict=True):
        assert theirs == ours, path.name


@pytest.fixture(scope="module")
def completions(server):
    return clients(server.url)["openai_client"].chat.completions


@each(PATHS)
def test_the_openai_sdk_rebuilds_every_stream(server, completions, path):
    body, expected = relayed(path, "openai-chat")
    server.play([body])
    failed = False
    with completions.stream(**ASK) as stream:
        try:
            stream.until_done()
        except openai.APIError:
            failed = True
        message = stream.current_completion_snapshot.choices[0].message
    assert expected == {
        "text": (message.content or "") + (message.refusal or ""),
        "reasoning": getattr(message, "reasoning_content", ""),
        "calls": [
            [c.id, c.function.name, json.loads(c.function.arguments)]
            for c in message.tool_calls or ()
        ],
        "failed": failed,
    }
