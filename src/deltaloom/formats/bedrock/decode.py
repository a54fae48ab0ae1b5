"""Reads Amazon Bedrock's ConverseStream and Converse."""

from base64 import b64decode
from collections.abc import Hashable

from msgspec import convert

from deltaloom.assembly.drafts import ImageDraft, ProviderDraft
from deltaloom.assembly.reasoning import ReasoningDraft
from deltaloom.assembly.usage import UsageKeys
from deltaloom.formats.base import Decoder, Json, argument_text, source_from, text_in
from deltaloom.formats.bedrock.wire import Delta, Event, Reasoning, Stop, ToolUse
from deltaloom.framing.failures import provider_error

_EVENTS = (
    "messageStart",
    "contentBlockStart",
    "contentBlockDelta",
    "contentBlockStop",
    "messageStop",
)


class BedrockDecoder(Decoder[Event]):
    schema = Event
    usage_keys = UsageKeys(
        {
            "inputTokens": "input",
            "outputTokens": "output",
            "cacheReadInputTokens": "cache_read",
            "cacheWriteInputTokens": "cache_write",
        },
        cache_is_apart=True,
    )

    @staticmethod
    def recognises(payload: Json) -> bool:
        return not payload.keys().isdisjoint(_EVENTS) or {"output", "stopReason"} <= payload.keys()

    def read(self, event: Event) -> bool:
        if block := event.content_block_delta:
            delta, key = block.delta, block.content_block_index
            if delta is None:
                return False
            if delta.text:
                self.content.text(delta.text, key)
            else:
                self._read_delta(delta, key)
        elif block := event.content_block_start:
            self._start_block(block.start or {}, block.content_block_index)
        elif block := event.content_block_stop:
            self.content.end(block.content_block_index)
        elif event.message_stop:
            self._stop(event.message_stop)
        elif event.metadata:
            self.builder.count(event.metadata.get("usage"))
            self.builder.note(trace=event.metadata.get("trace"))
        elif event.stop_reason:
            self._read_whole(self.whole(Json))
        else:
            return event.message_start is not None
        return True

    def _stop(self, stop: Stop) -> None:
        self.builder.note(additionalModelResponseFields=stop.additional_model_response_fields)
        self.content.finish(stop.stop_reason or "end_turn")

    def _read_whole(self, response: Json) -> None:
        for block in response["output"]["message"]["content"]:
            key = object()
            if cited := block.get("citationsContent"):
                for piece in cited.get("content", ()):
                    self._read_delta(convert(piece, Delta), key)
                for citation in cited.get("citations", ()):
                    self._read_delta(convert({"citation": citation}, Delta), key)
            elif block.keys() & {"text", "reasoningContent"}:
                self._read_delta(convert(block, Delta), key)
            else:
                self._start_block(block, key)
            self.content.end(key)
        self.builder.count(response.get("usage"))
        self.builder.note(trace=response.get("trace"))
        self._stop(convert(response, Stop))

    def _start_block(self, start: Json, key: Hashable) -> None:
        for kind, fields in start.items():
            tool = convert(fields, ToolUse) if kind == "toolUse" else None
            if tool and tool.type != "server_tool_use":
                self.content.call(key, tool.tool_use_id, tool.name).initial = tool.input
            elif kind == "image":
                image = self.content.open(ImageDraft, key)
                image.set_media_type(f"image/{fields.get('format', 'png')}")
                self._read_image(fields, key)
            else:
                self._keep(kind, fields, key)

    def _keep(self, kind: str, fields: object, key: Hashable) -> None:
        block = self.content.open(ProviderDraft, key)
        if isinstance(fields, dict):
            block.wrapper = kind
            block.grow(fields)
        else:
            block.grow({kind: fields})

    def _read_delta(self, delta: Delta, key: Hashable) -> None:
        content = self.content
        if delta.tool_use:
            if text := argument_text(delta.tool_use.input):
                content.arguments(text, key)
        elif reasoning := delta.reasoning_content:
            self._read_reasoning(reasoning.reasoning_text or reasoning, key)
        elif delta.text is not None:
            if delta.text:
                content.text(delta.text, key)
        elif delta.citation:
            web = (delta.citation.get("location") or {}).get("web") or {}
            content.cite(source_from(delta.citation, delta.citation | web), key)
        elif delta.tool_result is not None:
            content.open(ProviderDraft, key).extend("content", delta.tool_result)
        elif delta.image:
            self._read_image(delta.image, key)
        else:
            for kind, fields in self.whole(Json)["contentBlockDelta"]["delta"].items():
                self._keep(kind, fields, key)

    def _read_reasoning(self, reasoning: Reasoning, key: Hashable) -> None:
        if reasoning.text:
            self.content.reasoning(reasoning.text, key)
        if reasoning.signature:
            self.content.open(ReasoningDraft, key).sign(reasoning.signature, piece=True)
        if data := reasoning.redacted_content:
            self.content.open(ReasoningDraft, key).seal(object(), "redacted", data)

    def _read_image(self, image: Json, key: Hashable) -> None:
        if image.get("error"):
            raise provider_error(image)
        source, draft = image.get("source") or {}, self.content.open(ImageDraft, key)
        draft.add(b64decode(text_in(source, "bytes") or ""))
        draft.note(s3Location=source.get("s3Location"))
