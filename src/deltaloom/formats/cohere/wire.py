"""Cohere's v2 chat events, and its whole response."""

from typing import Any

from deltaloom.formats.base import FunctionCall, Json, Payload, Wire


class Piece(Wire):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None


class Message(Wire):
    """An event holds one of each; `message-start` and a whole response hold lists."""

    content: Piece | list[Json] | None = None
    tool_plan: str | None = None
    tool_calls: FunctionCall | list[FunctionCall] | None = None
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
