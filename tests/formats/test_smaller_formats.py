"""Ollama, Cohere, Anvia, Adaline and our own events."""

import pytest

import deltaloom as dl
from deltaloom.testing import fake_stream
from tests.support import answered, calls_of, collect, run


def test_ollama_generate():
    lines = [
        {"model": "m", "thinking": "Hm", "done": False},
        {"response": "Yes", "done": True, "done_reason": "length"},
    ]
    completion = collect(*lines)
    assert (completion.reasoning, completion.text, completion.finish_reason) == (
        "Hm",
        "Yes",
        "length",
    )


def test_a_cohere_plan_and_citations_go_back():
    def event(kind, **message):
        return {"type": kind, "index": 0, "delta": {"message": message}}

    sources = [{"type": "document", "document": {"url": f"https://{n}.example"}} for n in "ab"]
    citation = {"start": 0, "end": 2, "text": "So", "sources": sources}
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    completion = collect(
        event("content-delta", content={"text": "So"}),
        event("citation-start", citations=citation),
        event("tool-plan-delta", tool_plan="Ask."),
        event("tool-call-start", tool_calls=call),
        {"type": "message-end", "delta": {"finish_reason": "TOOL_CALL"}},
    )
    assert (completion.reasoning, len(completion.sources)) == ("Ask.", 2)
    assert dl.to_request(answered(completion.message), "cohere")["messages"][1] == {
        "role": "assistant",
        "content": [{"type": "text", "text": "So"}],
        "tool_plan": "Ask.",
        "tool_calls": [call],
        "citations": [citation],
    }


def test_anvia_reasoning_is_grouped_by_id_wherever_it_falls():
    def thought(delta, **fields):
        return {"type": "reasoning_delta", "delta": delta} | fields

    completion = collect(
        thought("A", id="r", contentType="summary"),
        {"type": "text_delta", "delta": "So"},
        thought("b", id="r", contentType="summary"),
        thought("e", id="r", contentType="encrypted"),
        thought("C"),
        thought("d", signature="s"),
        {"type": "final", "result": {"content": []}},
    )
    assert completion.content == (
        dl.ReasoningPart("Ab", "r", [dl.ReasoningSummary("Ab"), dl.EncryptedReasoning("e")]),
        dl.TextPart("So"),
        dl.ReasoningPart("Cd", None, [dl.ReasoningText("Cd", "s")]),
    )


def test_anvia_calls_sources_and_provider_tools():
    source = {"type": "url", "url": "https://a.example"}
    search = {"id": "p", "name": "search", "status": "done"}
    final = {
        "finishReason": "other",
        "providerFinishReason": "odd",
        "sources": [source],
        "providerToolCalls": [search],
    }
    completion = collect(
        {"type": "message_id", "id": "m"},
        {"type": "provider_tool_call", "toolCall": search | {"status": "running"}},
        {"type": "source", "source": source},
        {"type": "tool_call_delta", "id": "c", "callId": "k", "name": "f", "argumentsDelta": '{"x'},
        {
            "type": "tool_call_delta",
            "id": "c",
            "argumentsDelta": '{"a": 1}',
            "argumentsMode": "replace",
            "signature": "s",
        },
        {"type": "final", "response": final},
    )
    assert completion.content == (
        dl.ProviderPart(search, False),
        dl.ToolCallPart("c", "f", {"a": 1}, "k", "s"),
    )
    assert (completion.id, completion.provider_finish_reason, len(completion.sources)) == (
        "m",
        "odd",
        1,
    )


def partial(modality, **fields):
    return {
        "partialMessages": [
            {"role": "assistant", "partialContent": {"modality": f"partial-{modality}"} | fields}
        ]
    }


ADALINE_ITEMS = [
    partial("reasoning", value={"type": "thinking", "thinking": "Hm", "signature": "s"}),
    partial("reasoning", value={"type": "thinking", "signature": "ig"}),
    partial("reasoning", value={"type": "redacted", "data": "r"}),
    partial("text", value="So") | {"usage": {"promptTokens": 4, "completionTokens": 2}},
    partial("search-result", value={"type": "google", "query": "q"}),
    partial(
        "search-result",
        value={
            "type": "google",
            "responses": [{"source": "web", "url": "https://a.example", "title": "A"}],
        },
    ),
    partial("tool-call", index=0, id="c", name="f", arguments='{"a"'),
    partial("tool-call", index=0, arguments=":1}") | {"usage": {"completionTokens": 3}},
    partial("tool-call", index=1, id="d", name="g", arguments="{}"),
    partial(
        "error",
        value={
            "type": "safety",
            "category": "x",
            "probability": "low",
            "blocked": False,
            "message": "m",
        },
    ),
]


def test_adaline_joins_signatures_and_sums_output_tokens():
    completion = collect(*ADALINE_ITEMS)
    assert completion.content[0].details == (dl.ReasoningText("Hm", "sig"),)
    assert calls_of(completion) == [("f", {"a": 1}), ("g", {})]
    assert (completion.usage, completion.sources[0].title) == (dl.Usage(4, 5, 9), "A")


def test_an_adaline_safety_block_is_a_filter():
    assert (
        collect(partial("error", value={"type": "safety", "blocked": True})).finish_reason
        == "content-filter"
    )


@pytest.mark.parametrize("lost", [1, -2])
def test_our_own_events_are_checked(lost):
    chunks = list(fake_stream("Hello there").chunks)
    del chunks[lost]
    assert type(run(chunks)[2]) is dl.MalformedStreamError
