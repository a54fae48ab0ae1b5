"""Moves a leading `<think>` block from text to reasoning, however its tags are split."""

from collections.abc import Callable
from enum import Enum, auto

OPENING, CLOSING = "<think>", "</think>"
_LONGEST_LEAD = 256


class Phase(Enum):
    LEAD = auto()  # nothing yet but white space, or the start of the opening tag
    INSIDE = auto()
    GAP = auto()  # the white space between the closing tag and the answer
    ANSWER = auto()


class ThinkSplitter:
    __slots__ = ("_reasoning", "_text", "held", "is_open", "length", "phase", "was_inside")

    def __init__(
        self, text: Callable[[str], None], reasoning: Callable[[str], None], is_open: bool
    ) -> None:
        self._text = text
        self._reasoning = reasoning
        self.is_open = is_open  # the prompt has opened the block
        self.phase = Phase.LEAD
        self.was_inside = False
        self.held = ""
        self.length = 0  # of all text that came through here

    def feed(self, delta: str) -> None:
        self.length += len(delta)
        text, self.held = self.held + delta, ""
        if self.phase is Phase.LEAD:
            text = self._read_lead(text)
        if self.phase is Phase.INSIDE:
            text = self._read_inside(text)
        if self.phase is Phase.GAP and (text := text.lstrip()):
            self.phase = Phase.ANSWER
        if self.phase is Phase.ANSWER:
            self._text(text)

    def flush(self) -> None:
        """What was held back is no tag after all."""
        text, self.held = self.held, ""
        if text and self.is_reasoning:
            self._reasoning(text)
        elif text:
            self.phase = Phase.ANSWER
            self._text(text)

    @property
    def is_reasoning(self) -> bool:
        return self.is_open or self.phase is Phase.INSIDE

    def answer_in(self, whole_text: str) -> str:
        """The answer in a restatement of the text that came through here."""
        if not self.was_inside:
            return whole_text
        if CLOSING in whole_text or whole_text.lstrip().startswith(OPENING):
            return whole_text.partition(CLOSING)[2].lstrip()
        return "" if self.phase is Phase.INSIDE else whole_text

    def _read_lead(self, text: str) -> str:
        start = text.lstrip()
        if start.startswith(OPENING):
            text, self.is_open = start.removeprefix(OPENING), True
        elif OPENING.startswith(start) and len(text) < _LONGEST_LEAD:
            self.held = text
            return ""
        self.phase = Phase.INSIDE if self.is_open else Phase.ANSWER
        self.was_inside = self.is_open
        return text

    def _read_inside(self, text: str) -> str:
        thought, closed, rest = text.partition(CLOSING)
        held = ""
        if closed:
            self.phase, self.is_open = Phase.GAP, False
        elif (tag := text.rfind("<", -len(CLOSING))) >= 0 and CLOSING.startswith(text[tag:]):
            thought, held = text[:tag], text[tag:]
        if thought:
            self._reasoning(thought)
        self.held = held  # only now: opening a part flushes what is held
        return rest
