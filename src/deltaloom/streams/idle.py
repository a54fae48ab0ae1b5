"""Gives up on a provider that has gone quiet."""

from collections.abc import AsyncIterator
from typing import Any

import anyio

from deltaloom.engine import Engine


class IdleWatch(AsyncIterator[Any]):
    """Counts only the time spent waiting for a read, and starts over only on real progress."""

    def __init__(self, chunks: AsyncIterator[Any], engine: Engine, seconds: float) -> None:
        if not seconds > 0:
            raise ValueError("idle_timeout must be a positive number of seconds")
        self._chunks = chunks
        self._engine = engine
        self._seconds = self._left = seconds
        self._progress = engine.progress

    async def __anext__(self) -> Any:
        if self._progress != self._engine.progress:
            self._progress, self._left = self._engine.progress, self._seconds
        deadline = anyio.current_time() + self._left
        if self._left > 0:
            with anyio.CancelScope(deadline=deadline):
                chunk = await anext(self._chunks)
                self._left = deadline - anyio.current_time()
                return chunk
        raise TimeoutError(f"the provider was idle for {self._seconds:g} seconds")
