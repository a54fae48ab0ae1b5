"""Reads deltaloom's own events, as the `events` relay protocol writes them."""

from deltaloom.formats.base import Decoder, Json, Payload, tag_of
from deltaloom.model.events import Event, Final, MessageStart, PartEnd, PartStart, SourceCited
from deltaloom.model.stored import from_dict, to_dict


class Stored(Payload):
    type: str | None = None
    index: int = 0
    delta: str | None = None
    choice: int = 0


_DELTAS = ("text-delta", "reasoning-delta", "tool-call-delta")
_OTHERS = ("message-start", "part-start", "source-cited", "part-end", "final")


class EventsDecoder(Decoder[Stored]):
    schema = Stored

    @staticmethod
    def recognises(payload: Json) -> bool:
        # Cohere has a `message-start` too, but never with a format.
        kind = tag_of(payload)
        return (
            "format" in payload if kind == "message-start" else kind in ("part-start", "part-end")
        )

    def read(self, stored: Stored) -> bool:
        if stored.type in _DELTAS:
            if stored.delta:
                self.builder.choice(stored.choice).drafts[stored.index].append(stored.delta)
        elif stored.type in _OTHERS:
            self._replay(from_dict(self.whole(Json), Event))
        else:
            return False
        return True

    def _replay(self, event: Event) -> None:
        builder = self.builder
        match event:
            case MessageStart():
                builder.format = event.format
                builder.identify(event.id, event.model)
            case PartStart():
                builder.choice(event.choice).mirror(event)
            case SourceCited():
                builder.choice(event.choice).cite(event.source, event.index)
            case PartEnd():
                content = builder.choice(event.choice)
                builder.ledger.keep(to_dict(event.part))
                content.drafts[event.index].stated = event.part
                content.end(event.index)
            case Final():
                builder.completion = event.completion
                builder.has_ended = True
