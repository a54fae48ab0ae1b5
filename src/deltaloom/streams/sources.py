"""Whatever a user holds, opened as chunks. No client is imported: each is known by its shape."""

import io
import os
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, cast

from attrs import Factory, define, frozen

from deltaloom.framing.objects import FRAGMENTS, is_parsed

_READ_SIZE = 64 * 1024
_SDK_MODULES = ("openai", "openai._streaming", "anthropic", "anthropic._streaming")


@frozen
class Lines:
    lines: Iterable[str | bytes] | AsyncIterable[str | bytes]


def from_lines(lines: Iterable[str | bytes] | AsyncIterable[str | bytes]) -> Lines:
    """A source of lines that have lost their ends, as those of `iter_lines()` have."""
    return Lines(lines)


@define
class OpenSource:
    chunks: Iterator[Any] | AsyncIterator[Any]
    owned: list[Any] = Factory(list)  # what must be closed, innermost first
    blocks: bool = False  # reading it would hold up an event loop
    status: int = 200
    headers: Mapping[str, str] = Factory(dict)


def open_source(source: Any, *, prefer_async: bool) -> OpenSource:
    inner = _inside(source)
    if inner is not None:
        opened = open_source(inner, prefer_async=prefer_async)
        opened.owned.append(source)  # a collected SDK stream would close its response
        return opened
    if isinstance(source, Lines):
        opened = open_source(source.lines, prefer_async=prefer_async)
        lines = opened.chunks
        opened.chunks = (
            _AsyncEnded(lines) if isinstance(lines, AsyncIterator) else map(_ended, lines)
        )
        return opened
    if isinstance(source, FRAGMENTS):
        starts = range(0, len(source), _READ_SIZE)
        return OpenSource(source[start : start + _READ_SIZE] for start in starts)
    if is_parsed(source):
        return OpenSource(iter([source]))
    if chunks := _body_of(source, prefer_async):
        status = getattr(source, "status_code", None) or source.status
        blocks = not hasattr(chunks, "__anext__")
        return OpenSource(chunks, [chunks, source], blocks, status, source.headers)
    chunks = _chunks_of(source, prefer_async)
    blocks = hasattr(source, "fileno") or type(source).__module__.startswith("botocore")
    blocks = blocks and not isinstance(source, io.BytesIO | io.StringIO)
    return OpenSource(chunks, [source] if chunks is source else [chunks, source], blocks)


def _inside(source: Any) -> Any:
    """The stream inside a wrapper that would only slow it down or hide its end."""
    if isinstance(source, Mapping):  # boto3's response
        return source.get("stream") or source.get("body") if "ResponseMetadata" in source else None
    cls = type(source)
    if cls.__module__.partition(".")[0] not in _SDK_MODULES:
        return None
    if cls.__module__ in _SDK_MODULES and cls.__name__ in ("Stream", "AsyncStream"):
        return source.response if _is_unread_and_unwatched(source) else None
    return None if is_parsed(source) else getattr(source, "http_response", None)


def _is_unread_and_unwatched(stream: Any) -> bool:
    """Tracing libraries watch a stream by replacing its iterator, and must see its chunks."""
    if getattr(stream, "_observer", None):
        return False
    iterator = vars(stream).get("_iterator")
    if iterator is None:
        return True
    frame = getattr(iterator, "gi_frame", None) or getattr(iterator, "ag_frame", None)
    is_own = frame is not None and frame.f_globals["__name__"] in _SDK_MODULES
    return is_own and not stream.response.is_stream_consumed


def _body_of(response: Any, prefer_async: bool) -> Iterator[bytes] | AsyncIterator[bytes] | None:
    chunks: Iterator[bytes] | AsyncIterator[bytes] | None = None
    if hasattr(response, "aiter_raw"):  # httpx and httpx2
        chunks = _httpx_body(response, prefer_async)
    elif hasattr(response, "iter_content"):  # requests
        # `iter_content` waits for a full chunk, or for the end of a body that is not chunked.
        if hasattr(response.raw, "stream") and not response.raw.closed:
            chunks = _reads(partial(response.raw.read1, decode_content=True))
        else:
            chunks = response.iter_content(_READ_SIZE)
    elif hasattr(getattr(response, "content", None), "iter_any"):  # aiohttp
        chunks = (
            _read_once(response.read) if response.content.at_eof() else response.content.iter_any()
        )
    elif hasattr(response, "read1") and hasattr(response, "status"):  # urllib and urllib3
        chunks = _reads(response.read1)
    return chunks


def _httpx_body(response: Any, prefer_async: bool) -> Iterator[bytes] | AsyncIterator[bytes]:
    is_spent = response.is_stream_consumed or response.is_closed
    is_async = _is_async(response.stream, prefer_async) and (prefer_async or not is_spent)
    if is_spent or "content-encoding" in response.headers:
        chunks = response.aiter_bytes() if is_async else response.iter_bytes()
    else:
        # With nothing to decompress, httpx's two layers over its stream cost a fifth of a delta.
        response.is_stream_consumed = True
        chunks = aiter(response.stream) if is_async else iter(response.stream)
    return cast("Iterator[bytes] | AsyncIterator[bytes]", chunks)


def _chunks_of(source: Any, prefer_async: bool) -> Iterator[Any] | AsyncIterator[Any]:
    if _is_async(source, prefer_async):
        chunks: AsyncIterator[Any] = aiter(source)
        return chunks
    if isinstance(source, io.TextIOBase):
        return _reads(source.readline)
    # `read1` gives what has arrived, where `read` may wait for more.
    if read := getattr(source, "read1", None) or getattr(source, "read", None):
        return _reads(read)
    if isinstance(source, Iterable):
        return iter(source)
    advice = "pass a response, an SDK's stream, a file, or an iterable of bytes, str or dicts"
    if hasattr(source, "__aenter__") or hasattr(source, "__enter__"):
        advice = "enter it with `with` or `async with`, and pass what that gives"
    if isinstance(source, os.PathLike):
        advice = "open the file, and pass that"
    elif hasattr(source, "__await__"):
        advice = "await it first"
    raise TypeError(f"cannot read a stream from {type(source).__name__}: {advice}")


def _is_async(source: Any, prefer_async: bool) -> bool:
    return hasattr(source, "__aiter__") and (prefer_async or not hasattr(source, "__iter__"))


def _reads(read: Callable[[int], Any]) -> Iterator[Any]:
    while chunk := read(_READ_SIZE):
        yield chunk


async def _read_once(read: Callable[[], Any]) -> AsyncIterator[bytes]:
    yield await read()


def _ended(line: Any) -> Any:
    if isinstance(line, str):
        return line if line.endswith("\n") else line + "\n"
    return line if not isinstance(line, bytes) or line.endswith(b"\n") else line + b"\n"


@define
class _AsyncEnded(AsyncIterator[Any]):
    lines: AsyncIterator[Any]

    async def __anext__(self) -> Any:
        return _ended(await anext(self.lines))
