"""A page that shows reasoning, answer and tool arguments live, and survives a reload.

    pip install starlette uvicorn httpx
    uvicorn app:app --app-dir docs/example

It plays the demo stream. For a real model, set LLM_URL to an OpenAI-compatible
/chat/completions endpoint, with LLM_MODEL and LLM_KEY. For several workers, set REDIS_URL.
It has no users and no access control, so keep it on loopback.
"""

import os
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import httpx
from starlette.applications import Starlette
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, StreamingResponse
from starlette.routing import Route

import deltaloom as dl
from deltaloom.relay import Runs
from deltaloom.testing import demo_stream


@asynccontextmanager
async def lifespan(app):
    store = None
    if url := os.environ.get("REDIS_URL"):
        from deltaloom.relay.redis import RedisStore

        store = RedisStore(url)
    async with httpx.AsyncClient(timeout=120) as http, anyio.create_task_group() as group:
        yield {"http": http, "runs": Runs(group, store, lease=4)}
        group.cancel_scope.cancel()


async def ask_model(http, question):
    if "LLM_URL" not in os.environ:
        return demo_stream(delay=0.05)
    history = dl.to_request([dl.UserMessage(question)], "openai-chat")
    body = {"model": os.environ.get("LLM_MODEL", "default"), "stream": True, **history}
    headers = {"authorization": f"Bearer {os.environ.get('LLM_KEY', 'none')}"}
    request = http.build_request("POST", os.environ["LLM_URL"], json=body, headers=headers)
    return await http.send(request, stream=True)  # the run closes it


def save(outcome):
    print("Run ended:", outcome.error or outcome.completion.finish_reason, flush=True)


async def start(request):
    # Another site's page can post a form here, but not JSON, and so cannot spend your key.
    if request.headers.get("content-type") != "application/json":
        return PlainTextResponse("Send JSON.", 415)
    try:
        source = await ask_model(request.state.http, (await request.json())["question"])
    except httpx.TransportError:
        return PlainTextResponse("The model cannot be reached.", 502)
    return JSONResponse({"id": await request.state.runs.start(source, save)})


async def follow(request):
    run_id, seen = request.path_params["id"], request.headers.get("last-event-id")
    try:
        body = await request.state.runs.attach(run_id, "ai-sdk", last_event_id=seen)
    except dl.UnknownRunError as error:
        return PlainTextResponse(str(error), 404)
    return StreamingResponse(body, headers=body.headers)


app = Starlette(
    lifespan=lifespan,
    routes=[
        Route("/", lambda request: FileResponse(Path(__file__).with_name("index.html"))),
        Route("/runs", start, methods=["POST"]),
        Route("/runs/{id}", follow),
    ],
)
