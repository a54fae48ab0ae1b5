import deltaloom as dl
from tests.support import answered, block, collect, run

END = [{"type": "message_delta", "delta": {"stop_reason": "end_turn"}}, {"type": "message_stop"}]
SEARCH = {"type": "server_tool_use", "id": "s1", "name": "web_search", "input": {}}


def sent_back(completion):
    history = [*answered(completion.message), dl.UserMessage("And?")]
    return dl.to_request(history, "anthropic")["messages"][1]["content"]


def test_server_tools_citations_and_unknown_blocks_go_back_in_their_places():
    result = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": [{"a": None}]}
    cited = {"type": "web_search_result_location", "url": "https://a.example", "title": "A"}
    completion = collect(
        *block(0, {"type": "redacted_thinking", "data": "r"}),
        *block(1, SEARCH, {"type": "input_json_delta", "partial_json": '{"query": "q"}'}),
        *block(2, result),
        *block(
            3,
            {"type": "text", "text": ""},
            {"type": "citations_delta", "citation": cited},
            {"type": "text_delta", "text": "So"},
        ),
        *block(
            4, {"type": "novelty", "text": "a"}, {"type": "novelty_delta", "text": "b", "seal": "x"}
        ),
        *block(
            5,
            {"type": "compaction", "content": None},
            {"type": "compaction_delta", "content": "Short"},
        ),
        *END,
    )
    assert (completion.text, completion.tool_calls) == ("So", ())
    assert [source.url for source in completion.sources] == ["https://a.example"]
    assert sent_back(completion) == [
        {"type": "redacted_thinking", "data": "r"},
        SEARCH | {"input": {"query": "q"}},
        result,
        {"type": "text", "text": "So", "citations": [cited]},
        {"type": "novelty", "text": "ab", "seal": "x"},
        {"type": "compaction", "content": "Short"},
    ]


def test_an_incomplete_block_is_neither_run_nor_sent_back():
    call = {"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}}
    fallback = {"type": "fallback", "to": {"model": "b"}}
    for start in (call, SEARCH, {"type": "thinking", "thinking": "Hm"}):
        completion = collect(*block(0, start, incomplete=True), *block(0, fallback), *END)
        assert len(completion.content) == 2
        assert sent_back(completion) == [fallback]


def test_a_whole_responses_incomplete_content_is_kept():
    cut = {"type": "incomplete_tool_use", "tool_use_id": "t", "name": "f", "partial_json": '{"a'}
    completion = collect(
        {"type": "message", "content": [], "incomplete_content": [cut], "stop_reason": "max_tokens"}
    )
    assert [(c.tool_call_id, c.arguments) for c in completion.invalid_tool_calls] == [("t", '{"a')]


def test_a_server_call_without_its_result_goes_back_only_to_resume_the_turn():
    completion = collect(*block(0, {"type": "text", "text": "Looking"}), *block(1, SEARCH), *END)
    assert (
        dl.to_request(answered(completion.message), "anthropic")["messages"][1]["content"][1]
        == SEARCH
    )
    assert sent_back(completion) == [{"type": "text", "text": "Looking"}]


def test_cache_counts_and_the_container():
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300}
    start = {
        "type": "message_start",
        "message": {"id": "m", "model": "x", "usage": usage, "container": {"id": "box"}},
    }
    events, completion, _ = run([start, END[0] | {"usage": {"output_tokens": 5}}])
    assert events[0] == dl.MessageStart("m", "x", "anthropic")
    assert completion.usage == dl.Usage(321, 5, 326, 20, 300)
    assert completion.extra == {"container": {"id": "box"}}


def test_a_second_message_is_not_spliced_onto_the_first():
    first, second = ({"type": "message_start", "message": {"id": id}} for id in "ab")
    _, partial, error = run([first, *block(0, {"type": "text", "text": "A"}), second, *END])
    assert (type(error), partial.text) == (dl.MalformedStreamError, "A")
