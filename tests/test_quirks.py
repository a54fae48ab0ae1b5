import pytest

from tests.support import DATA, calls_of, check_expected, run, streams_in


@pytest.mark.parametrize("path", streams_in(DATA / "quirks"), ids=lambda path: path.stem)
def test_an_odd_stream_gives_its_expected_result(path):
    check_expected(path)


@pytest.mark.parametrize("path", streams_in(DATA / "captures"), ids=lambda path: path.stem)
def test_a_local_servers_capture_is_read_whole(path):
    _, completion, error = run(path.read_bytes())
    assert error is None
    assert "I need the weather tool." in completion.reasoning + completion.text
    assert [name for name, _ in calls_of(completion)] == ["weather"]
    assert completion.finish_reason == "tool-calls"
