"""The formats that are known, in the order in which they are tried."""

from deltaloom.formats.adaline import history as adaline_history
from deltaloom.formats.adaline import request as adaline
from deltaloom.formats.adaline.decode import AdalineDecoder
from deltaloom.formats.anthropic import request as anthropic
from deltaloom.formats.anthropic.decode import AnthropicDecoder
from deltaloom.formats.anvia import request as anvia
from deltaloom.formats.anvia.decode import AnviaDecoder
from deltaloom.formats.base import Format
from deltaloom.formats.bedrock import request as bedrock
from deltaloom.formats.bedrock.decode import BedrockDecoder
from deltaloom.formats.cohere import request as cohere
from deltaloom.formats.cohere.decode import CohereDecoder
from deltaloom.formats.events.decode import EventsDecoder
from deltaloom.formats.gemini import request as gemini
from deltaloom.formats.gemini.decode import GeminiDecoder
from deltaloom.formats.gemini_interactions import request as interactions
from deltaloom.formats.gemini_interactions.decode import InteractionsDecoder
from deltaloom.formats.ollama import request as ollama
from deltaloom.formats.ollama.decode import OllamaDecoder
from deltaloom.formats.openai_chat import history as chat_history
from deltaloom.formats.openai_chat import request as chat
from deltaloom.formats.openai_chat.decode import ChatDecoder
from deltaloom.formats.openai_responses import request as responses
from deltaloom.formats.openai_responses.decode import ResponsesDecoder
from deltaloom.model.errors import UnknownFormatError

_BUILT_IN = (
    Format("openai-chat", ChatDecoder, chat.write, chat_history.read),
    Format("openai-responses", ResponsesDecoder, responses.write),
    Format("anthropic", AnthropicDecoder, anthropic.write),
    Format("gemini", GeminiDecoder, gemini.write),
    Format("gemini-interactions", InteractionsDecoder, interactions.write),
    Format("bedrock", BedrockDecoder, bedrock.write),
    Format("ollama", OllamaDecoder, ollama.write),
    Format("events", EventsDecoder),
    Format("cohere", CohereDecoder, cohere.write),
    Format("anvia", AnviaDecoder, anvia.write, anvia.read, is_storage=True),
    Format("adaline", AdalineDecoder, adaline.write, adaline_history.read),
)
FORMATS = {format.name: format for format in _BUILT_IN}


def register_format(format: Format) -> None:
    """Add a format, or replace the one of that name. It is tried before all earlier ones."""
    others = {name: known for name, known in FORMATS.items() if name != format.name}
    FORMATS.clear()
    FORMATS.update({format.name: format} | others)


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise UnknownFormatError(f"unknown format {name!r}; the formats are: {', '.join(FORMATS)}")
    return FORMATS[name]
