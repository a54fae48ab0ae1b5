"""The engine's public face, for callers who do their own I/O."""

from typing import Unpack

from deltaloom.engine import Engine, Options
from deltaloom.model.events import Event
from deltaloom.view import MessageView


class Assembler(MessageView):
    """Takes chunks and gives events. It reads nothing, waits for nothing and starts nothing."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__(Engine(**options))

    def feed(self, chunk: object) -> list[Event]:
        """The events that a chunk brings.

        If the chunk fails the stream, the events before the failure are returned and `error`
        is set. The next `feed` or `close` raises it. Chunks after the end are ignored.
        """
        engine = self._engine
        if engine.is_over:
            return self.close()
        engine.push(chunk)
        events = [*engine.events]
        engine.events.clear()
        return events

    def close(self) -> list[Event]:
        """The input has ended. Gives the last events, or raises if the message is not whole."""
        engine = self._engine
        engine.end()
        events = [*engine.events]
        engine.events.clear()
        if self.error:
            raise self.error
        return events
