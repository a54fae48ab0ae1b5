"""Responses API events and the items that they carry."""

from typing import Any

from deltaloom.formats.base import Json, Payload, Wire


class Event(Payload):
    type: str | None = None
    output_index: int | None = None
    item_id: str | None = None
    content_index: int | None = None
    summary_index: int | None = None
    delta: Any = None
    logprobs: Any = None
    text: str | None = None
    refusal: str | None = None
    arguments: Any = None
    input: Any = None
    part: Json | None = None
    annotation: Json | None = None
    item: Json | None = None
    response: Json | None = None
    object: Any = None


class Piece(Wire):
    """An entry in an item's `content` or `summary`."""

    text: str | None = None
    refusal: str | None = None
    annotations: list[Json] | None = None
    logprobs: Any = None


class Item(Wire):
    id: str | None = None
    content: str | list[Json] | None = None
    summary: list[Json] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None


class Response(Wire):
    id: Any = None
    model: Any = None
    status: str | None = None
    output: list[Json] | None = None
    tools: Any = None
    usage: Any = None
    incomplete_details: Json | None = None
    error: Any = None
