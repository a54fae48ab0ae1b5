"""A response body for any web framework: encoded events, and keep-alives during silence."""

import asyncio
import contextvars
import logging
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from typing import Any

import anyio

from deltaloom.model.errors import IncompleteStreamError
from deltaloom.relay.outbox import Outbox, encode_stream
from deltaloom.relay.protocols import encoder_for
from deltaloom.relay.protocols.base import KEEP_ALIVE, Encoder
from deltaloom.streams.asynchronous import as_stream

KEEP_ALIVE_SECONDS = 15.0
logger = logging.getLogger("deltaloom.relay")
_tasks: set[asyncio.Task[None]] = set()  # asyncio keeps only weak references to them


class Body:
    """An async iterable of bytes, with the `headers` that its protocol needs."""

    def __init__(
        self, produce: Callable[[Outbox], Awaitable[None]], encoder: Encoder, keep_alive: float
    ) -> None:
        if not keep_alive > 0:
            raise ValueError("keep_alive must be a positive number of seconds")
        self.headers = dict(encoder.headers)
        self._produce = produce
        self._encoder = encoder
        self._keep_alive = keep_alive

    async def __aiter__(self) -> AsyncGenerator[bytes]:
        # A keep-alive must go out while a read is pending, which takes a second task. A task
        # group cannot span a `yield`, so the task is detached, and ends when this generator does.
        outbox, scope = Outbox(), anyio.CancelScope()
        _detach(lambda: self._pump(outbox, scope))
        try:
            while not outbox.is_drained:
                data = await outbox.take()
                if data or not outbox.is_closed:
                    yield data or KEEP_ALIVE
        finally:
            scope.cancel()

    async def _pump(self, outbox: Outbox, scope: anyio.CancelScope) -> None:
        try:
            with scope:
                async with anyio.create_task_group() as group:
                    group.start_soon(outbox.wake_every, self._keep_alive)
                    await self._produce(outbox)
                    group.cancel_scope.cancel()
        except Exception:
            logger.exception("a relay failed")
            outbox.put(self._encoder.fail(IncompleteStreamError("the relay failed")))
        finally:
            outbox.close()


def _detach(run: Callable[[], Coroutine[Any, Any, None]]) -> None:
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        sys.modules["trio"].lowlevel.spawn_system_task(run, context=contextvars.copy_context())
    else:
        task = loop.create_task(run())
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)


def relay(
    source: object,
    protocol: str,
    *,
    reasoning: bool = True,
    keep_alive: float = KEEP_ALIVE_SECONDS,
    run_id: str | None = None,
    thread_id: str | None = None,
) -> Body:
    """A source, or an unread `Stream`, as a body. The source is closed when the client leaves."""
    encoder = encoder_for(protocol, reasoning=reasoning, run_id=run_id, thread_id=thread_id)
    stream = as_stream(source)

    async def produce(outbox: Outbox) -> None:
        async with stream:
            await encode_stream(stream, encoder, outbox)

    return Body(produce, encoder, keep_alive)
