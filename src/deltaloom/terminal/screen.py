"""Finished lines, printed once, above a tail that is redrawn."""

from rich.console import Console, RenderableType
from rich.control import Control
from rich.segment import ControlType, Segment, Segments

from deltaloom.terminal.display import harmless

Line = list[Segment]
_ERASE_LINE_ABOVE = ((ControlType.CURSOR_UP, 1), (ControlType.ERASE_IN_LINE, 2))


class Screen:
    def __init__(self, console: Console) -> None:
        self.console = console
        self._tail_height = 0

    def lines(self, renderable: RenderableType) -> list[Line]:
        return self.console.render_lines(renderable, pad=False)

    def draw(self, finished: list[Line], tail: list[Line]) -> None:
        # A line that has scrolled off the top could not be erased, and would show twice.
        tail = tail[-max(self.console.height - 2, 1) :]
        segments = [
            segment
            for line in (*finished, *tail)
            for segment in (*_printable(line), Segment.line())
        ]
        with self.console:  # one write, so that nothing flickers
            # Back to the margin first: the terminal may have echoed a ^C.
            erase = (ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2))
            self.console.control(Control(*erase, *_ERASE_LINE_ABOVE * self._tail_height))
            self.console.print(Segments(segments), end="", crop=False)
            self._tail_height = len(tail)


def _printable(line: Line) -> Line:
    """Markdown's entities can spell control characters. Padding would rewrap on a resize."""
    line = [Segment(harmless(segment.text), segment.style) for segment in line]
    while line and not line[-1].text.strip():
        line.pop()
    if line:
        line[-1] = Segment(line[-1].text.rstrip(), line[-1].style)
    return line
