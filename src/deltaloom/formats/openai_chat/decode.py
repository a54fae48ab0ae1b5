"""Reads Chat Completions, from OpenAI and the servers that follow it."""

from typing import Any

from deltaloom.assembly.builder import MessageBuilder
from deltaloom.assembly.content import Content
from deltaloom.assembly.finish import reason_for
from deltaloom.assembly.usage import UsageKeys
from deltaloom.formats.base import Decoder, Json, source_from, tag_of, text_in
from deltaloom.formats.openai_chat.deltas import DeltaReader
from deltaloom.formats.openai_chat.wire import Choice, Chunk
from deltaloom.framing.failures import provider_error
from deltaloom.model.completion import FinishReason
from deltaloom.model.parts import Source


class ChatDecoder(Decoder[Chunk]):
    schema = Chunk
    ends_at_done = True
    usage_keys = UsageKeys(
        {
            "prompt_tokens": "input",
            "completion_tokens": "output",
            "total_tokens": "total",
            "prompt_tokens_details": "nested",
            "completion_tokens_details": "nested",
            "cached_tokens": "cache_read",
            "prompt_cache_hit_tokens": "cache_read",
            "cache_read_input_tokens": "cache_read",
            "cache_write_tokens": "cache_write",
            "cache_creation_input_tokens": "cache_write",
            "reasoning_tokens": "reasoning",
        }
    )

    def __init__(self, builder: MessageBuilder) -> None:
        super().__init__(builder)
        self._readers: dict[int | None, DeltaReader] = {}
        self._cited: set[str] = set()
        self._citations: Any = None

    @staticmethod
    def recognises(payload: Json) -> bool:
        return "choices" in payload or tag_of(payload, "object").startswith("chat.completion")

    def read(self, chunk: Chunk) -> bool:
        if self.builder.id is None:
            self.builder.identify(chunk.id, chunk.model)
        told = False
        if chunk.usage or chunk.x_groq or chunk.citations or chunk.search_results:
            told = self._read_envelope(chunk)
        for choice in chunk.choices or ():
            reader = self._readers.get(choice.index) or self._add_reader(choice.index)
            if choice.delta is not None and reader.read(choice.delta):
                told = True
            elif choice.message or choice.text:
                told = self._read_whole(choice, reader)
            if choice.finish_reason or choice.logprobs or choice.usage or choice.error:
                told = self._read_outcome(choice, reader.content)
        if type(chunk.x_groq) is dict and chunk.x_groq.get("error"):
            raise provider_error(chunk.x_groq)  # last, as the rest of the chunk has arrived
        return told

    def _add_reader(self, index: int | None) -> DeltaReader:
        known = self._readers.get(0) if index is None else None
        reader = known or DeltaReader(self.builder.choice(index or 0))
        self._readers[index] = self._readers[index or 0] = reader
        return reader

    def _read_envelope(self, chunk: Chunk) -> bool:
        if isinstance(chunk.x_groq, dict):
            self.builder.count(chunk.x_groq.get("usage"))
        self.builder.count(chunk.usage)
        # Perplexity lists all its sources in every chunk.
        cited = chunk.citations or chunk.search_results
        if isinstance(cited, list) and cited != self._citations:
            self._citations = cited
            results = chunk.search_results if isinstance(chunk.search_results, list) else []
            described = {text_in(r, "url"): r for r in results if isinstance(r, dict)}
            for entry in cited:
                entry = described.get(entry, entry) if isinstance(entry, str) else entry
                source = source_from(entry) if isinstance(entry, dict) else Source(str(entry))
                if source.url and source.url not in self._cited:
                    self._cited.add(source.url)
                    self.content.cite(source)
        return True

    def _read_whole(self, choice: Choice, reader: DeltaReader) -> bool:
        if choice.message:
            reader.read_message(
                choice.message, is_last=bool(choice.finish_reason), is_alone=choice.delta is None
            )
        elif choice.delta is None and isinstance(choice.text, str):
            reader.content.text(choice.text)
        return True

    def _read_outcome(self, choice: Choice, content: Content) -> bool:
        self.builder.count(choice.usage)
        if isinstance(choice.logprobs, dict):
            for key in ("reasoning_content", "content", "refusal"):
                content.add_logprobs(choice.logprobs.get(key))
        if choice.error:
            raise provider_error({"error": choice.error})
        if choice.finish_reason:
            # OpenRouter may say `tool_calls` for a turn that ran out of tokens.
            is_cut = reason_for(str(choice.native_finish_reason)) is FinishReason.LENGTH
            content.finish(choice.finish_reason, FinishReason.LENGTH if is_cut else None)
        return True
