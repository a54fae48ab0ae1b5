"""Each official SDK, pointed at a loopback server with a dummy key."""

import anthropic
import boto3
import cohere
import ollama
import openai
from botocore.config import Config
from google import genai

ASK = {"model": "m", "messages": [{"role": "user", "content": "Go."}]}


def clients(url):
    """The sync clients, under the names that the manual uses."""
    keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy"}
    once = Config(retries={"total_max_attempts": 1})
    return {
        "openai_client": openai.OpenAI(api_key="dummy", base_url=url, max_retries=0),
        "anthropic_client": anthropic.Anthropic(api_key="dummy", base_url=url, max_retries=0),
        "genai_client": genai.Client(
            api_key="dummy", vertexai=False, http_options={"base_url": url}
        ),
        "bedrock_client": boto3.client(
            "bedrock-runtime", "us-east-1", endpoint_url=url, config=once, **keys
        ),
        "ollama_client": ollama.Client(url),
        "cohere_client": cohere.ClientV2(api_key="dummy", base_url=url),
    }


def async_clients(url, http):
    return {
        "openai_client": openai.AsyncOpenAI(api_key="dummy", base_url=url, max_retries=0),
        "anthropic_client": anthropic.AsyncAnthropic(api_key="dummy", base_url=url, max_retries=0),
        "genai_client": genai.Client(
            api_key="dummy",
            vertexai=False,
            http_options={"base_url": url, "httpx_async_client": http},
        ).aio,
        "ollama_client": ollama.AsyncClient(url),
        "cohere_client": cohere.AsyncClientV2(api_key="dummy", base_url=url, httpx_client=http),
    }


STREAMS = {
    "openai-chat": lambda c: c["openai_client"].chat.completions.create(**ASK, stream=True),
    "openai-responses": lambda c: c["openai_client"].responses.create(
        model="m", input="Go.", stream=True
    ),
    "anthropic": lambda c: c["anthropic_client"].beta.messages.create(
        **ASK, max_tokens=9, stream=True
    ),
    "gemini": lambda c: c["genai_client"].models.generate_content_stream(model="m", contents="Go."),
    "gemini-interactions": lambda c: c["genai_client"].interactions.create(
        model="m", input="Go.", stream=True
    ),
    "bedrock": lambda c: c["bedrock_client"].converse_stream(modelId="m")["stream"],
    "ollama": lambda c: c["ollama_client"].chat(**ASK, stream=True),
    "cohere": lambda c: c["cohere_client"].chat_stream(**ASK),
}
