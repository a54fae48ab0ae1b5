"""Server-sent events and JSON lines.

One framer reads both, because servers mix them: an SSE stream may end in a bare JSON error, and a
server that ignores `stream: true` sends one JSON document, compact or spread over many lines.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Callable

from deltaloom.framing.base import DONE, Framer
from deltaloom.framing.failures import provider_error
from deltaloom.jsontext import BraceScanner, is_whole
from deltaloom.model.errors import MalformedStreamError, excerpt
from deltaloom.model.limits import Limits

_LF, _CR, _OPEN, _CLOSE = b"\n\r{}"
_LINE_STARTS = (b"data:", b"event:", b"id:", b"retry:", b"error:", DONE)
_FIELD = re.compile(rb"[\w-]+:")
_KEEP_ALIVES = (b"ping", b"keepalive", b"keep-alive", b"heartbeat")
_SWALLOWED_DATA = re.compile(rb"(?:event|id|retry|):.*?data: ?\{")


class LineFramer(Framer):
    __slots__ = ("_after_cr", "_data", "_document", "_is_sse", "_name", "_scanner", "_stray")

    def __init__(self, deliver: Callable[[bytes], None], limits: Limits) -> None:
        super().__init__(deliver, limits)
        self._after_cr = False
        self._name = b""
        self._data: bytes | bytearray | None = None  # a bytearray once it has several lines
        self._document = bytearray()  # bare JSON that spans lines
        self._scanner = BraceScanner()
        self._is_sse: bool | None = None  # None until a payload has shown which it is
        self._stray = b""  # the first line that meant nothing to us

    def feed(self, chunk: bytes) -> None:
        for line in self._whole_lines(chunk):
            self._read_line(line)

    def close(self) -> bool:
        last = bytes(self._buffer).strip()
        if _SWALLOWED_DATA.match(last) or _runs_on(last.removeprefix(b"data:").lstrip()):
            raise MalformedStreamError(
                "the stream's lines run together, as they do when their line ends are stripped: "
                "pass the response itself, or wrap the lines in deltaloom.from_lines"
            )
        if last[:1] == b"{" and not self._document and not is_whole(last):
            return False
        if last == DONE or not any(start.startswith(last) for start in _LINE_STARTS):
            self._read_line(bytes(self._buffer), is_last=True)
        if self._is_sse is None and self._stray:
            raise _not_a_stream(self._stray)
        data = (self._data or b"").strip()
        if data and data != DONE and self._name != b"error" and not is_whole(data):
            return DONE.startswith(data)
        self._dispatch()
        return not self._document

    def _whole_lines(self, chunk: bytes) -> list[bytes]:
        """The lines that this chunk completes. The rest waits, and is not searched again."""
        if self._after_cr and chunk:
            self._after_cr = False
            chunk = chunk.removeprefix(b"\n")
        if _LF not in chunk and _CR not in chunk:
            self._buffer += chunk
            self._check_size(len(self._buffer))
            return []
        lines = chunk.splitlines()  # on bytes, only CR and LF end a line, as in SSE
        self._after_cr = chunk[-1] == _CR
        rest = b"" if self._after_cr or chunk[-1] == _LF else lines.pop()
        if self._buffer:
            lines[0] = b"".join((self._buffer, lines[0]))
        self._buffer = bytearray(rest)
        return lines

    def _read_line(self, line: bytes, is_last: bool = False) -> None:
        if self._document:
            if not (line[:5] == b"data:" or (line[:1] == b"{" and line[-1] == _CLOSE)):
                return self._read_document(line, is_last)
            self._end_document()  # it was broken, and the next one has begun
        line = line.removeprefix(BOM_UTF8).lstrip()
        if not line:
            self._dispatch()
        elif line[0] == _OPEN or line.rstrip() == DONE:
            self._dispatch()
            self._is_sse = bool(self._is_sse)
            if line[-1] == _CLOSE or line[0] != _OPEN:
                self._deliver(line)
            else:
                self._read_document(line, is_last)
        else:
            self._read_field(line)

    def _read_field(self, line: bytes) -> None:
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._is_sse = True
            self._add_data(value)
        elif name == b"event":
            self._name = value.strip()
        elif name == b"error":
            self._dispatch()
            raise provider_error(value)
        elif name not in (b"", b"id", b"retry") and not self._is_sse:
            # SSE ignores unknown fields. Anywhere else, such a line is lost data.
            if self._is_sse is False or not _FIELD.match(line):
                raise _not_a_stream(line)
            self._stray = self._stray or line

    def _add_data(self, value: bytes) -> None:
        data = self._data
        if isinstance(data, bytes) and (data == DONE or is_whole(data)):
            # The blank line between two events is missing.
            self._data = None
            self._deliver(data)
        if self._data is None:
            self._data = value
            return
        if isinstance(self._data, bytes):
            self._data = bytearray(self._data)
        self._data += b"\n" + value
        self._check_size(len(self._data))

    def _dispatch(self) -> None:
        data, name = self._data, self._name
        self._data, self._name = None, b""
        if data is None:
            return
        if name == b"error":
            raise provider_error(bytes(data))
        if name not in _KEEP_ALIVES and data and not data.isspace():
            self._deliver(bytes(data))

    def _read_document(self, line: bytes, is_last: bool) -> None:
        self._document += line + b"\n"
        self._check_size(len(self._document))
        end = self._scanner.find_end(self._document)
        if end or (self._scanner.in_string and not is_last):  # no JSON string spans lines
            self._end_document()

    def _end_document(self) -> None:
        payload = bytes(self._document)
        self._document, self._scanner = bytearray(), BraceScanner()
        self._deliver(payload)


def _runs_on(line: bytes) -> bool:
    """Whether a JSON object has another payload after it on the same line."""
    end = line[:1] == b"{" and BraceScanner().find_end(bytearray(line))
    return bool(end) and line[end:].lstrip().startswith((b"{", b":", *_LINE_STARTS))


def _not_a_stream(line: bytes) -> MalformedStreamError:
    return MalformedStreamError(
        f"expected server-sent events or JSON, in UTF-8, but got {excerpt(line)}: "
        "pass the provider's response body as it came"
    )
