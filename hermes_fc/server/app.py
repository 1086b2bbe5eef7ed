"""The routes, with their API key, their limits and the shape of their errors."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hermes_core.backends.remote.api import PARSES_TAGS_HEADER
from hermes_core.cancel import Cancel
from hermes_core.errors import CancelledError, RunError, UsageError, describe_validation
from hermes_core.files.reading import parse_json
from hermes_core.limits import MAX_BODY_BYTES, MAX_OPEN_REQUESTS, MAX_UPLOAD_SECONDS
from hermes_core.messages import JsonObject
from hermes_fc.server.chat import ChatExchange
from hermes_fc.server.client_request import BadRequestError, ClientRequest
from hermes_fc.server.completer import Completed, Completer
from hermes_fc.server.responses import ResponsesExchange

Exchange = ChatExchange | ResponsesExchange
Updates = asyncio.Queue[str | Completed | Exception]  # a reply's text, and last how it ended
_CODES = {401: "invalid_api_key", 413: "request_too_large", 429: "rate_limit_exceeded"}


def create_app(completer: Completer, api_key: str | None) -> FastAPI:
    jobs, model_name = _Jobs(completer), completer.backend.model_name
    arriving: set[int] = set()  # A request takes memory from its first byte, so these count too.

    async def check_key(request: Request) -> None:
        given = request.headers.get("authorization", "").partition(" ")[2]
        if api_key and not secrets.compare_digest(given.encode(), api_key.encode()):
            raise HTTPException(401, "the API key is missing or wrong")

    async def answer(request: Request, kind: type[Exchange]) -> Response:
        if PARSES_TAGS_HEADER in request.headers:
            raise UsageError("this server makes the calls itself: add --api_mode chat_completions")
        if (count := len(jobs) + len(arriving)) >= MAX_OPEN_REQUESTS:
            raise HTTPException(429, f"{count} requests are waiting", {"retry-after": "5"})
        arriving.add(id(request))
        try:
            exchange = await asyncio.to_thread(_read, kind, await _body(request), model_name)
        finally:
            arriving.remove(id(request))
        # With the body read, the only message that can still come is that the client left.
        updates = jobs.submit(exchange.asked, client_left=request.receive())
        latest = await updates.get()
        if exchange.is_streamed and isinstance(latest, str):
            return StreamingResponse(_events(exchange, updates), media_type="text/event-stream")
        while isinstance(latest, str):
            latest = await updates.get()
        if isinstance(latest, Exception):
            return _error_response(request, latest)
        return JSONResponse(exchange.whole(latest))

    routes = APIRouter(prefix="/v1", dependencies=[Depends(check_key)])

    @routes.post("/chat/completions")
    async def chat_completions(request: Request) -> Response:
        return await answer(request, ChatExchange)

    @routes.post("/responses")
    async def responses(request: Request) -> Response:
        return await answer(request, ResponsesExchange)

    @routes.get("/models")
    async def models() -> JsonObject:
        return {"object": "list", "data": [await model(model_name)]}

    @routes.get("/models/{name:path}")
    async def model(name: str) -> JsonObject:  # The one model answers to any name.
        return {"id": name, "object": "model", "created": 0, "owned_by": "hermes-fc"}

    app = FastAPI(openapi_url=None)
    app.include_router(routes)

    @app.get("/health")
    async def health() -> JsonObject:
        return {"status": "ok", "open_requests": len(jobs) + len(arriving)}

    for expected in (HTTPException, UsageError, ClientDisconnect, Exception):
        app.add_exception_handler(expected, _error_response)
    return app


class _Jobs:
    """The requests that are being answered. Each has a thread, and the model batches them."""

    def __init__(self, completer: Completer) -> None:
        self._completer = completer
        self._threads = ThreadPoolExecutor(MAX_OPEN_REQUESTS)
        self._open: set[asyncio.Task[None]] = set()

    def __len__(self) -> int:
        return len(self._open)

    def submit(self, asked: ClientRequest, client_left: Awaitable[object]) -> Updates:
        updates: Updates = asyncio.Queue()
        task = asyncio.create_task(self._run(asked, client_left, updates))
        self._open.add(task)
        task.add_done_callback(self._open.discard)
        return updates

    async def _run(self, asked: ClientRequest, left: Awaitable[object], updates: Updates) -> None:
        loop, cancel = asyncio.get_running_loop(), Cancel(self._completer.settings.timeout)

        def send(text: str) -> None:
            loop.call_soon_threadsafe(updates.put_nowait, text)

        complete = self._completer.complete
        work = loop.run_in_executor(self._threads, complete, asked, cancel, send)
        leaving = asyncio.ensure_future(left)
        try:
            either: list[asyncio.Future[Any]] = [work, leaving]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            updates.put_nowait(work.result() if work.done() else CancelledError("the client left"))
        except Exception as error:
            updates.put_nowait(error)
        finally:
            cancel.cancel()
            work.cancel()
            leaving.cancel()


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(MAX_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    cause = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes"
                    raise HTTPException(413, cause)
    except TimeoutError as error:
        cause = f"the body did not arrive in {MAX_UPLOAD_SECONDS} s"
        raise HTTPException(408, cause, {"connection": "close"}) from error
    return bytes(body)


def _read(kind: type[Exchange], body: bytes, model_name: str) -> Exchange:
    try:
        return kind(parse_json(body.decode("utf-8-sig"), "the body"), model_name)
    except UnicodeDecodeError as error:
        raise UsageError("the body is not UTF-8 text") from error
    except ValidationError as error:
        parameter = str(next(iter(error.errors()[0]["loc"]), "the body"))
        cause = describe_validation(error).removeprefix(f"{parameter}: ")
        raise BadRequestError(parameter, cause[:500]) from error


async def _events(exchange: Exchange, updates: Updates) -> AsyncIterator[str]:
    yield "".join(exchange.opening())
    while isinstance(latest := await updates.get(), str):
        yield "".join(exchange.text(latest))
    if isinstance(latest, Completed):
        yield "".join(exchange.closing(latest))
    else:
        yield "".join(exchange.failure(_describe(latest)[1]))


def _error_response(_: Request, error: Exception) -> Response:
    status, described = _describe(error)
    # The same request would fail in the same way, and clients retry a 500 unless told not to.
    headers = {"x-should-retry": "false"} if status == 500 else getattr(error, "headers", None)
    return JSONResponse({"error": described}, status, headers)


def _describe(error: Exception) -> tuple[int, JsonObject]:
    status, message = 500, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, UsageError | ClientDisconnect):
        status = 400
    elif not isinstance(error, RunError):
        logging.getLogger("uvicorn.error").error("a request failed", exc_info=error)
        message = f"the server failed with {type(error).__name__}"
    return status, {
        "message": message,
        "type": "server_error" if status == 500 else "invalid_request_error",
        "param": getattr(error, "parameter", None),
        "code": getattr(error, "code", _CODES.get(status)),
    }
