"""Gives up on a provider that has gone quiet."""

from collections.abc import Awaitable, Callable
from typing import Any

import anyio

from deltaloom.engine import Engine


class IdleWatch:
    """Counts only the time spent waiting for a read, and starts over only on real progress."""

    def __init__(self, read: Callable[[], Awaitable[Any]], engine: Engine, seconds: float) -> None:
        if not seconds > 0:
            raise ValueError("idle_timeout must be a positive number of seconds")
        self._read = read
        self._engine = engine
        self._seconds = self._left = seconds
        self._progress = engine.progress

    async def read(self) -> Any:
        if not self._engine.is_over and self._progress != self._engine.progress:
            self._progress, self._left = self._engine.progress, self._seconds
        deadline = anyio.current_time() + self._left
        if self._left > 0:
            with anyio.CancelScope(deadline=deadline):
                chunk = await self._read()
                self._left = deadline - anyio.current_time()
                return chunk
        raise TimeoutError(f"the provider was idle for {self._seconds:g} seconds")
