"""The stream for asyncio and Trio. It starts no task, and reads only when asked for an event."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any, Self, Unpack

import anyio
import anyio.lowlevel
import anyio.to_thread

from deltaloom.engine import Engine, Options
from deltaloom.model.completion import Completion
from deltaloom.model.events import Event, ReasoningDelta, TextDelta
from deltaloom.streams.driver import Driver
from deltaloom.streams.idle import IdleWatch

# A source that never blocks would starve other tasks, but a checkpoint costs more than a delta.
_WORK_BETWEEN_CHECKPOINTS = 512
_GRACE_SECONDS = 0.05
_END = object()


class Stream(Driver):
    """An async iterator of events, and a context manager that closes its source."""

    def __init__(self, source: object, engine: Engine, idle_timeout: float | None) -> None:
        super().__init__(source, engine, prefer_async=True)
        self._read = _reader(self._source.chunks, self._source.blocks)
        if idle_timeout is not None:
            self._read = IdleWatch(self._read, engine, idle_timeout).read
        self._work = 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        events = self._events
        while not events:
            engine = self._engine
            if engine.is_over:
                raise self.error or StopAsyncIteration
            try:
                if self._work > _WORK_BETWEEN_CHECKPOINTS:
                    self._work = 0
                    await anyio.lowlevel.checkpoint()
                try:
                    chunk = await self._read()
                except StopAsyncIteration:
                    self._source_ended()
                except Exception as cause:
                    self._source_broke(cause)
                else:
                    if not engine.is_over:  # another task may have closed the stream
                        engine.push(chunk)
                if engine.is_over:
                    await self._let_response_end()
            except BaseException:
                await self.aclose()
                raise
            if engine.is_over:
                await self.aclose()
            self._work += 1 + len(events)
        return events.popleft()

    def text(self) -> AsyncIterator[str]:
        return _Deltas(self, TextDelta)

    def reasoning(self) -> AsyncIterator[str]:
        return _Deltas(self, ReasoningDelta)

    async def collect(self) -> Completion:
        """Read what is left, and give the result."""
        async for _ in self:
            self._events.clear()
        return self.completion

    async def aclose(self) -> None:
        for resource in self._to_close():
            close = getattr(resource, "aclose", None)
            if close is None or self._source.blocks:
                close = getattr(resource, "close", None)
            if close is not None:
                # A failure to close cannot change the message, and must not hide its outcome.
                with anyio.CancelScope(shield=True), suppress(Exception):
                    if isinstance(closing := close(), Awaitable):
                        await closing

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _let_response_end(self) -> None:
        """A client reuses a connection only if the body was read past our end marker."""
        source = self._source
        if source.is_http and not source.blocks and not self.error:
            with anyio.move_on_after(_GRACE_SECONDS), suppress(Exception):
                for _ in range(3):  # room for a `[DONE]` and a blank line
                    await self._read()


class _Deltas(AsyncIterator[str]):
    """Not an async generator, which would need closing after a `break`."""

    def __init__(self, stream: Stream, kind: type[TextDelta | ReasoningDelta]) -> None:
        self._next_event = stream.__anext__
        self._kind = kind

    async def __anext__(self) -> str:
        while True:
            event = await self._next_event()
            if isinstance(event, self._kind) and not event.choice:
                return event.delta


def _reader(
    chunks: Iterator[Any] | AsyncIterator[Any], blocks: bool
) -> Callable[[], Awaitable[Any]]:
    if not isinstance(chunks, Iterator) or (hasattr(chunks, "__anext__") and not blocks):
        return chunks.__anext__

    async def read() -> Any:
        chunk = await anyio.to_thread.run_sync(next, chunks, _END) if blocks else next(chunks, _END)
        if chunk is _END:
            raise StopAsyncIteration
        return chunk

    return read


def assemble(
    source: object, *, idle_timeout: float | None = None, **options: Unpack[Options]
) -> Stream:
    """A provider's stream as live events, and in the end one complete message."""
    return Stream(source, Engine(**options), idle_timeout)


def as_stream(source: object) -> Stream:
    return source if isinstance(source, Stream) else assemble(source)


async def collect(
    source: object, *, idle_timeout: float | None = None, **options: Unpack[Options]
) -> Completion:
    """Read a provider's stream to its end, and give only the result."""
    async with assemble(source, idle_timeout=idle_timeout, **options) as stream:
        return await stream.collect()
