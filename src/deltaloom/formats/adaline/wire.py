"""Adaline gateway's partial chat responses, and its whole ones."""

from typing import Any

from deltaloom.formats.base import Json, Payload, Wire


class Partial(Wire, rename="camel"):
    modality: str | None = None
    value: Any = None
    index: int | None = None
    id: str | None = None
    name: str | None = None
    arguments: str | None = None
    server_name: str | None = None
    thought_signature: str | None = None


class PartialMessage(Wire, rename="camel"):
    partial_content: Partial | None = None


class Thought(Wire):
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None


class Message(Wire):
    content: list[Json] | None = None


class Item(Payload, rename="camel"):
    partial_messages: list[PartialMessage] | None = None
    messages: list[Message] | None = None
    usage: Json | None = None
    log_probs: Any = None
