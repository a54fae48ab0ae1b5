"""The lines of Ollama's `/api/chat` and `/api/generate`."""

from typing import Any

from deltaloom.formats.base import Payload, Wire


class Function(Wire):
    name: str | None = None
    arguments: Any = None


class ToolCall(Wire):
    id: str | None = None
    function: Function | None = None


class Message(Wire):
    content: str | None = None
    thinking: str | None = None
    tool_calls: list[ToolCall] | None = None
    images: list[str] | None = None


class Line(Payload):
    model: Any = None
    created_at: Any = None
    message: Message | None = None
    done: bool | None = None
    done_reason: str | None = None
    response: str | None = None
    thinking: str | None = None
    image: str | None = None
    logprobs: Any = None
    prompt_eval_count: Any = None
    eval_count: Any = None
