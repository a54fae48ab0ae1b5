"""The exception tree.

DeltaloomError
├── StreamError                  has `.partial`: all that had arrived
│   ├── ProviderError            the provider said that it failed
│   ├── IncompleteStreamError    the stream stopped before its ending
│   ├── MalformedStreamError     the stream could not be read
│   └── LimitError               the stream passed one of the `Limits`
├── UnknownFormatError           no format has the name given
├── ContentError                 a message, a part or a stored dict is not well formed
├── HistoryError                 a conversation cannot be written as a request
├── UnsupportedError             a request needs what a model's `Capabilities` lack
├── ParseError                   an answer or a call's input is not the type asked for
└── UnknownRunError              a relayed run does not exist, or has expired
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from deltaloom.model.completion import Completion


class DeltaloomError(Exception):
    """The base of every error that deltaloom raises."""


class StreamError(DeltaloomError):
    """A stream did not give a whole message."""

    partial: "Completion"

    def __init__(self, message: str, partial: "Completion | None" = None) -> None:
        from deltaloom.model.completion import Completion  # which imports this module

        super().__init__(message)
        self.partial = partial or Completion()


class ProviderError(StreamError):
    """An HTTP error status, an error event, or a finish reason that names a failure."""

    def __init__(
        self,
        message: str,
        partial: "Completion | None" = None,
        *,
        status: int | None = None,
        code: str | int | None = None,
        retry_after: float | None = None,
        body: Any = None,
    ) -> None:
        super().__init__(message, partial)
        self.status = status
        self.code = code
        self.retry_after = retry_after
        self.body = body


class IncompleteStreamError(StreamError):
    """The input ended, broke, stalled or was closed before the provider had finished."""


class MalformedStreamError(StreamError):
    """The input is not a stream of a known format, or contradicts itself."""


class LimitError(StreamError):
    """The input is larger or deeper than `Limits` allows."""


class UnknownFormatError(DeltaloomError, ValueError):
    """No format has the name given."""


class ContentError(DeltaloomError, ValueError):
    """A message, a part or a stored dict is not well formed."""


class HistoryError(DeltaloomError, ValueError):
    """A conversation cannot be written as a request in the format asked for."""


class UnsupportedError(DeltaloomError, ValueError):
    """A request needs things that the model lacks. `problems` lists them all."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "the model does not support: " + "; ".join(self.problems)


class ParseError(DeltaloomError, ValueError):
    """An answer or a call's input does not have the type asked for."""


class UnknownRunError(DeltaloomError, LookupError):
    """No relayed run has this id, or it has no such event."""


def excerpt(data: bytes | bytearray | str, length: int = 80) -> str:
    """The start of some input, quoted so that it is safe in a log or on a terminal."""
    start = data[:length]
    text = start if isinstance(start, str) else start.decode(errors="replace")
    return repr(text) + ("..." if len(data) > length else "")
