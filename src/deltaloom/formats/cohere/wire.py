"""Cohere's v2 chat events, and its whole response."""

from typing import Any

from deltaloom.formats.base import Json, Payload, Wire


class Piece(Wire):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None


class Function(Wire):
    name: str | None = None
    arguments: Any = None


class ToolCall(Wire):
    id: str | None = None
    function: Function | None = None


class Message(Wire):
    """An event holds one of each; `message-start` and a whole response hold lists."""

    content: Piece | list[Json] | None = None
    tool_plan: str | None = None
    tool_calls: ToolCall | list[ToolCall] | None = None
    citations: Json | list[Json] | None = None


class Delta(Wire):
    message: Message | None = None
    finish_reason: str | None = None
    usage: Json | None = None
    error: Any = None


class Event(Payload):
    type: str | None = None
    index: int | None = None
    delta: Delta | None = None
    logprobs: Any = None
    id: Any = None
    finish_reason: Any = None  # of a whole response
