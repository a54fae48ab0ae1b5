"""What can be asked of a message under assembly, the same on every kind of stream."""

from typing import Any

from deltaloom.engine import Engine
from deltaloom.live.parser import Growth, Item
from deltaloom.live.previews import Previews
from deltaloom.model.completion import Completion, Timings
from deltaloom.model.errors import DeltaloomError, StreamError


class MessageView:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._previews = Previews(engine.builder)

    def snapshot(self) -> Completion:
        """All that has arrived, which may be ahead of the last event. It costs O(message)."""
        return self._engine.builder.snapshot()

    @property
    def completion(self) -> Completion:
        """The result, once `Final` has been handed over. A failed stream raises its error."""
        completion = self._engine.builder.completion
        if self.error:
            raise self.error
        if completion is None or self._engine.events:
            raise DeltaloomError(
                "the stream has not ended: read it to its end, or use snapshot() for what has come"
            )
        return completion

    @property
    def error(self) -> StreamError | None:
        return self._engine.builder.error

    @property
    def timings(self) -> Timings:
        return self._engine.builder.ledger.timings()

    def partial_input(self, index: int, choice: int = 0) -> Any:
        """A call's arguments so far, open strings included: a live view, for display only."""
        return self._previews.value(index, choice)

    def partial_output(self, index: int, choice: int = 0) -> Any:
        """The JSON answer in a text part so far, as a live view. `None` until it has begun."""
        return self._previews.value(index, choice)

    def growth(self, index: int, choice: int = 0) -> list[Growth]:
        """The text that the strings in a call or a JSON answer have gained since the last time."""
        return self._previews.growth(index, choice)

    def new_items(self, index: int, choice: int = 0) -> list[Item]:
        """The array items in a call or a JSON answer that were completed since the last time."""
        return self._previews.new_items(index, choice)
