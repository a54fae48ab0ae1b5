"""Reads deltaloom's own events, as the `events` relay protocol writes them."""

from deltaloom.assembly.drafts import Draft
from deltaloom.formats.base import Decoder, Json, Payload, tag_of
from deltaloom.model.completion import Completion
from deltaloom.model.events import Event, Final, MessageStart, PartEnd, PartStart, SourceCited
from deltaloom.model.messages import AssistantPart
from deltaloom.model.stored import from_dict

_DELTAS = {f"{kind}-delta": kind for kind in ("text", "reasoning", "tool-call")}
_PART_EVENTS = ("part-start", "source-cited", "part-end")
_OTHERS = ("message-start", *_PART_EVENTS, "final")


class Stored(Payload):
    type: str = ""
    index: int = 0
    delta: str | None = None
    choice: int = 0


class EventsDecoder(Decoder[Stored]):
    schema = Stored

    @staticmethod
    def recognises(payload: Json) -> bool:
        # Cohere has a `message-start` too, but never with a format.
        kind = tag_of(payload)
        return "format" in payload if kind == "message-start" else kind in (*_DELTAS, *_PART_EVENTS)

    def read(self, stored: Stored) -> bool:
        if stored.choice:
            return True  # the other choices come whole, in `final`
        if stored.type in _DELTAS:
            if stored.delta:
                self._open_part(stored.index, _DELTAS[stored.type]).append(stored.delta)
        elif stored.type in _OTHERS:
            fields = self.whole(Json)
            self.builder.ledger.measure(fields)
            self._replay(from_dict(fields, Event))
        else:
            return False
        return True

    def _replay(self, event: Event) -> None:
        builder, content = self.builder, self.content
        match event:
            case MessageStart():
                builder.format = event.format
                builder.identify(event.id, event.model)
            case PartStart():
                _check(event.index == len(content.drafts), "a part starts out of turn")
                content.mirror(event)
            case SourceCited():
                self._open_part(event.index, "text")
                content.cite(event.source, event.index)
            case PartEnd():
                kind = event.part.type.removeprefix("invalid-")
                builder.ledger.spend(len(self.raw))
                self._open_part(event.index, kind).stated = event.part
                content.end(event.index)
            case Final():
                _check(self._agrees_with(event.completion), "it contradicts the parts before it")
                builder.completion = event.completion
                builder.has_ended = True

    def _open_part(self, index: int, kind: str) -> Draft:
        drafts = self.content.drafts
        is_open = 0 <= index < len(drafts) and not drafts[index].ended
        _check(is_open and drafts[index].kind == kind, f"no {kind} part is open at its index")
        return drafts[index]

    def _agrees_with(self, completion: Completion) -> bool:
        ended = [_essence(draft.part()) if draft.ended else None for draft in self.content.drafts]
        return bool(completion.finish_reason) and ended == list(map(_essence, completion.content))


def _essence(part: AssistantPart) -> tuple[object, ...]:
    """What may not change between a part's end and the end of the message."""
    return part.type, *(getattr(part, key, None) for key in ("tool_call_id", "tool_name", "input"))


def _check(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
