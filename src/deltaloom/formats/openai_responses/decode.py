"""Reads OpenAI's Responses API."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable

from msgspec import convert

from deltaloom.assembly.builder import MessageBuilder
from deltaloom.assembly.drafts import RefusalDraft
from deltaloom.assembly.reasoning import SectionKind
from deltaloom.assembly.usage import UsageKeys
from deltaloom.formats.base import Decoder, Json, source_from, tag_of, text_in
from deltaloom.formats.openai_responses.items import (
    CallItem,
    MessageItem,
    OutputItem,
    ReasoningItem,
    item_for,
)
from deltaloom.formats.openai_responses.wire import Event, Response
from deltaloom.framing.failures import provider_error
from deltaloom.model.completion import FinishReason

# The item that each subject of an event belongs to, for streams that never add the item.
_ITEM_KINDS = {
    "output_text": "message",
    "output_text.annotation": "message",
    "refusal": "message",
    "content_part": "message",
    "reasoning": "reasoning",
    "reasoning_text": "reasoning",
    "reasoning_summary_text": "reasoning",
    "reasoning_summary_part": "reasoning",
    "function_call_arguments": "function_call",
    "custom_tool_call_input": "custom_tool_call",
}
_ENDINGS = ("completed", "incomplete", "failed", "cancelled", "done")


class ResponsesDecoder(Decoder[Event]):
    schema = Event
    usage_keys = UsageKeys(
        {
            "input_tokens": "input",
            "output_tokens": "output",
            "total_tokens": "total",
            "input_tokens_details": "nested",
            "output_tokens_details": "nested",
            "cached_tokens": "cache_read",
            "cache_write_tokens": "cache_write",
            "reasoning_tokens": "reasoning",
        }
    )

    def __init__(self, builder: MessageBuilder) -> None:
        super().__init__(builder)
        self._items: list[OutputItem] = []
        self._by_label: dict[Hashable, OutputItem] = {}  # by output index, by id and by kind
        self._has_custom_tools = True
        # Where the last delta went. The next nearly always goes there too.
        self._route: Hashable = None
        self._grow: Callable[[str], None] = _ignore

    @staticmethod
    def recognises(payload: Json) -> bool:
        return tag_of(payload).startswith("response.") or payload.get("object") == "response"

    def read(self, event: Event) -> bool:
        delta = event.delta
        if type(delta) is not str:
            self._route = None
            return self._read_statement(event)
        place = event.item_id if event.output_index is None else event.output_index
        route = (event.type, place, event.content_index, event.summary_index)
        if route != self._route:
            self._route, self._grow = route, self._find_growth(event)
        if delta:
            self._grow(delta)
        if event.logprobs:
            self.content.add_logprobs(event.logprobs)
        return True

    def _find_growth(self, event: Event) -> Callable[[str], None]:
        subject = _subject_and_stage(event)[0]
        if subject not in _ITEM_KINDS:
            return _ignore
        item = self._item_of(event, {"type": _ITEM_KINDS[subject]})
        if isinstance(item, MessageItem):
            key = item.key(event.content_index or 0)
            if subject == "refusal":
                return self.content.open(RefusalDraft, key).append
            return item.text_writer(key)
        if isinstance(item, ReasoningItem):
            kind, number = _section_of(subject, event)
            item.draft.turn_to((kind, number), kind)
            return item.draft.append
        return item.call.add_arguments if isinstance(item, CallItem) else _ignore

    def _read_statement(self, event: Event) -> bool:
        subject, stage = _subject_and_stage(event)
        if event.response is not None and not subject:
            self._read_response(convert(event.response, Response), stage)
        elif event.object == "response":
            response = self.whole(Response)
            self._read_response(response, response.status or "completed")
        elif subject == "output_item" and event.item:
            item = self._item_of(event, event.item, is_new=stage == "added")
            self._state(item, event.item, is_final=stage == "done")
        elif subject in _ITEM_KINDS:
            self._read_piece(event, subject)
        elif stage == "error":
            self.content.provider_reason = "failed"
            return False
        else:
            return bool(subject)
        return True

    def _read_piece(self, event: Event, subject: str) -> None:
        known = self._by_label.get(
            event.item_id if event.output_index is None else event.output_index
        )
        is_thought = event.part and (
            isinstance(known, ReasoningItem) or tag_of(event.part) == "reasoning_text"
        )
        item = self._item_of(event, {"type": "reasoning" if is_thought else _ITEM_KINDS[subject]})
        piece = event.part or {"text": event.text, "refusal": event.refusal}
        if isinstance(item, MessageItem) and event.annotation:
            self.content.cite(source_from(event.annotation), item.key(event.content_index or 0))
        elif isinstance(item, MessageItem):
            item.state_piece(piece, event.content_index or 0)
        elif isinstance(item, ReasoningItem):
            item.state_text(text_in(piece, "text"), *_section_of(subject, event))
        elif isinstance(item, CallItem):
            item.state_arguments(event.arguments or event.input, is_final=True)

    def _item_of(self, event: Event, fields: Json, is_new: bool = False) -> OutputItem:
        """Ids may change from event to event, so the output index goes first."""
        kind, item = tag_of(fields), self._by_label.get((event.output_index, event.item_id))
        if item and item.kind == kind and event.item is None:
            return item
        ids = [id for id in (event.item_id, *_ids_of(fields)) if id]
        # Index and id together come first, as some servers give every item the same index.
        labels: list[Hashable] = [(event.output_index, id) for id in ids]
        if event.output_index is not None:
            labels.append(event.output_index)
        elif not is_new:
            labels.append((kind,))
        item = next(filter(None, map(self._by_label.get, labels)), None)
        if item and item.kind != kind:
            item = None if event.item else self._by_label.get((kind,))
        elif item and event.item and (is_new or item.is_done):
            # A repeat of a known item has its id; with another id, this is the next item.
            item = item if ids and self._by_label.get(labels[0]) is item else None
        if item is None:
            item = self._add(fields)
            self._by_label.update(dict.fromkeys([*labels, *ids, (kind,)], item))
        return item

    def _add(self, fields: Json) -> OutputItem:
        self.builder.ledger.count_part()
        self._items.append(item_for(self.content, fields, self._has_custom_tools))
        return self._items[-1]

    def _state(self, item: OutputItem, fields: Json, is_final: bool, is_cut: bool = False) -> None:
        item.state(fields, is_final)
        if is_final:
            item.finish(is_cut or fields.get("status") == "incomplete")
            item.note_done(fields)

    def _read_response(self, response: Response, stage: str) -> None:
        self.builder.identify(response.id, response.model)
        self.builder.count(response.usage)
        if response.tools and isinstance(response.tools, list):
            self._has_custom_tools = _declares_custom_tool(response.tools)
        if stage not in _ENDINGS:
            return
        status = response.status if response.status in _ENDINGS else stage
        self._restate(response.output or [], status)
        if status == "failed" or response.error:
            self.content.provider_reason = status
            raise provider_error({"error": response.error or "the response failed"})
        reason = text_in(response.incomplete_details or {}, "reason")
        self.content.finish(reason or status, FinishReason.STOP if status == "done" else None)
        self.builder.has_ended = True

    def _restate(self, output: list[Json], status: str) -> None:
        """The closing response may leave items out, add some, and give them new ids."""
        named = [next(filter(None, map(self._by_label.get, _ids_of(f))), None) for f in output]
        claimed = set(named)
        unclaimed: defaultdict[str, deque[OutputItem]] = defaultdict(deque)
        for streamed in self._items:
            if streamed not in claimed:
                unclaimed[streamed.kind].append(streamed)
        stated: set[OutputItem] = set()
        for item, fields in zip(named, output, strict=True):
            if item is None or item.kind != tag_of(fields) or item in stated:
                alike = unclaimed[tag_of(fields)]
                item = alike.popleft() if alike else self._add(fields)
            stated.add(item)
            if item.is_done and item.is_repeated_by(fields):
                continue
            is_whole = status in ("completed", "done") or fields.get("status") == "completed"
            is_cut = not is_whole and (fields is output[-1] or status != "incomplete")
            self._state(item, fields, is_final=True, is_cut=is_cut)
        for item in self._items:
            if isinstance(item, MessageItem) and not item.is_done:
                item.finish(is_cut=False)


def _subject_and_stage(event: Event) -> tuple[str, str]:
    """`response.output_text.delta` has the subject `output_text` and the stage `delta`."""
    subject, _, stage = (event.type or "").removeprefix("response.").rpartition(".")
    return subject, stage


def _section_of(subject: str, event: Event) -> tuple[SectionKind, int]:
    if "summary" in subject:
        return "summary", event.summary_index or 0
    return "text", event.content_index or 0


def _ids_of(fields: Json) -> list[str]:
    return [id for id in (text_in(fields, "id"), text_in(fields, "call_id")) if id]


def _declares_custom_tool(tools: list[object]) -> bool:
    return any(
        tool.get("type") == "custom" or _declares_custom_tool(tool.get("tools") or [])
        for tool in tools
        if isinstance(tool, dict)
    )


def _ignore(delta: str) -> None:
    """A built-in tool's deltas are restated whole when it is done."""
