"""Reads Gemini's Interactions API."""

from base64 import b64decode
from collections.abc import Hashable

from msgspec import convert

from deltaloom.assembly.drafts import MediaDraft, ProviderDraft
from deltaloom.assembly.reasoning import ReasoningDraft
from deltaloom.assembly.usage import UsageKeys
from deltaloom.formats.base import (
    Decoder,
    Json,
    argument_text,
    source_from,
    tag_of,
    text_in,
    without,
)
from deltaloom.formats.gemini_interactions.wire import Event, Interaction, Piece, Step
from deltaloom.framing.failures import provider_error
from deltaloom.model.completion import FinishReason
from deltaloom.model.media import Base64Data, UrlData, media_part
from deltaloom.model.parts import ProviderPart

_MEDIA = {"image": "image/png", "audio": "audio/l16", "video": "video/mp4", "document": None}
_RUNNING = ("in_progress", "queued")


class InteractionsDecoder(Decoder[Event]):
    schema = Event
    usage_keys = UsageKeys(
        {
            "total_input_tokens": "input",
            "total_tool_use_tokens": "tool_input",
            "total_output_tokens": "output",
            "total_thought_tokens": "reasoning",
            "total_cached_tokens": "cache_read",
            "total_tokens": "total",
            "total_usage": "nested",
        },
        reasoning_is_apart=True,
    )

    @staticmethod
    def recognises(payload: Json) -> bool:
        is_whole = payload.get("object") == "interaction" or {"steps", "status"} <= payload.keys()
        return is_whole or tag_of(payload, "event_type").startswith(("interaction.", "step."))

    def read(self, event: Event) -> bool:
        kind = event.event_type
        if event.usage or event.metadata:
            self.builder.count(event.usage or event.metadata)
        if kind == "step.delta" and event.delta:
            self._read_delta(event.delta, event.index)
        elif kind == "step.start" and event.step:
            self._start_step(event.step, event.index)
        elif kind == "step.stop":
            self.content.end(event.index)
        elif event.interaction is not None:
            self._read_interaction(event.interaction, is_last=kind != "interaction.created")
        elif kind == "interaction.status_update" and event.status in ("failed", "cancelled"):
            self.content.finish(event.status)
        elif kind is None and event.status and self.recognises(self.whole(Json)):
            self._read_interaction(self.whole(Interaction), is_last=True)
        else:
            return False
        return True

    def _read_interaction(self, interaction: Interaction, is_last: bool) -> None:
        self.builder.identify(interaction.id, interaction.model)
        self.builder.count(interaction.usage)
        if not is_last or interaction.status in _RUNNING:
            return
        if self.content.is_empty:
            for step in interaction.steps or ():
                self._start_step(step, key := object())
                self.content.end(key)
        if interaction.error:
            raise provider_error({"error": interaction.error})
        status = interaction.status or "completed"
        self.content.finish(status, FinishReason.LENGTH if status == "incomplete" else None)
        self.builder.has_ended = True

    def _start_step(self, fields: Json, key: Hashable) -> None:
        content, kind = self.content, tag_of(fields)
        if kind in ("user_input", "system_input"):
            return  # the request, echoed
        if kind not in ("model_output", "thought", "function_call"):
            return content.open(ProviderDraft, key).merge(fields)
        step = convert(fields, Step)
        if kind == "function_call":
            call = content.call(key, step.id, step.name)
            call.initial = step.arguments
            call.sign(step.signature)
        elif kind == "thought":
            for piece in step.summary or ():
                self._read_summary(piece, key)
            self._sign(step.signature, key)
        for piece in step.content or ():
            self._read_delta(piece, key)
        if step.error:
            raise provider_error({"error": step.error})

    def _read_delta(self, delta: Json, key: Hashable) -> None:
        content, kind = self.content, delta.get("type")
        if kind == "text" and type(text := delta.get("text")) is str and len(delta) == 2:
            if text:
                content.text(text, key)
        elif kind == "arguments_delta":
            if text := argument_text(delta.get("arguments")):
                content.arguments(text, key)
        elif kind == "thought_summary":
            self._read_summary(delta.get("content") or {}, key)
        elif kind == "thought_signature":
            self._sign(text_in(delta, "signature"), key)
        elif (block := content.find(ProviderDraft, key)) and not block.ended:
            block.merge(without(delta, "type"))
        else:
            self._read_piece(delta, key)

    def _read_piece(self, fields: Json, key: Hashable) -> None:
        content, kind = self.content, tag_of(fields)
        if kind not in _MEDIA and not kind.startswith("text"):
            content.end(key)
            return content.add(ProviderPart(fields, sendable=False))
        piece = convert(fields, Piece)
        if kind not in _MEDIA:
            if piece.text:
                content.text(piece.text, key)
            for annotation in piece.annotations or ():
                content.cite(source_from(annotation), key)
        elif kind == "audio" and piece.data:
            sound = content.open(MediaDraft, key)
            sound.set_media_type(piece.mime_type or _MEDIA[kind])
            sound.add(b64decode(piece.data))
        else:
            content.end(key)
            data = UrlData(piece.uri) if piece.uri else Base64Data(piece.data or "")
            content.add(media_part(data, piece.mime_type or _MEDIA[kind]))

    def _read_summary(self, piece: Json, key: Hashable) -> None:
        thought = self.content.open(ReasoningDraft, key)
        text = piece.get("text")
        if type(text) is not str:
            if piece:
                self.content.add(ProviderPart(piece, sendable=False))
        elif text:
            thought.append(text)

    def _sign(self, signature: str | None, key: Hashable) -> None:
        content = self.content
        if not signature:
            return
        if call := content.find_call(key):
            call.sign(signature)
        else:
            (content.find(ReasoningDraft, key) or content.open(ReasoningDraft, key)).sign(signature)
