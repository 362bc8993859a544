"""The routes."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from importlib import resources
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from streamnb import InvalidSample
from streamnb._hosting import ServedModel, embed_of, tenant_name

from ..events.answers import encode
from ..events.decoding import MAX_RECORD_BYTES
from ..monitoring.monitor import Monitor
from ..tenants import tenant_path
from .access import Access
from .learning import MAX_EVENTS, REVIEW_LIMIT, Learning, Line, Post, Refused, overloaded
from .metrics import registry_for
from .model_view import ModelView
from .openapi import description
from .predictor import Predictor
from .report import SCRIPTS

_EXPLAINED_AT_ONCE = 2
_REVIEWS_AT_ONCE = 20  # half of the threads
_QUICK_BYTES = 2048  # answered in less time than a hand-over to another thread takes
_ASSETS = {
    "/": ("page.html", "text/html"),
    **{f"/{name}": (name, "text/javascript") for name in SCRIPTS},
    "/page.css": ("page.css", "text/css"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[Request], Awaitable[Response]]


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(encode(content), status, _HEADERS | dict(headers or {}), "application/json")


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the body is too large: the limit is {MAX_RECORD_BYTES} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_RECORD_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_RECORD_BYTES:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    return bytes(body)


def _tenant(given: str | None, served: ServedModel) -> str | None:
    """An empty name must not pass for none, which would show all tenants."""
    if given is not None and not tenant_path(served.model):
        raise HTTPException(400, "this model has no tenants: see --tenant-field")
    try:
        name = tenant_name(given)
    except InvalidSample as error:
        raise HTTPException(400, str(error)) from None
    if name is None and given is not None:
        raise HTTPException(400, "the tenant's name is empty")
    return name


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, Refused):
        error = HTTPException(error.status, error.detail)
    assert isinstance(error, HTTPException)
    headers = {"Retry-After": "1"} if error.status_code == 503 else error.headers
    return _json({"error": error.detail}, error.status_code, headers)


def with_short_cut(app: Starlette) -> ASGIApp:
    """A POST goes straight to its handler. Starlette's layers would cost as much as answering an event."""
    handlers = {r.path: r.endpoint for r in app.routes if isinstance(r, Route) and r.methods == {"POST"}}

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST" or scope["path"] not in handlers:
            await app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            response = await handlers[scope["path"]](request)
        except (HTTPException, Refused) as error:
            response = await _refuse(request, error)
        await response(scope, receive, send)

    return serve


def build_app(
    monitor: Monitor, predictor: Predictor, access: Access, learning: Learning | None = None
) -> Starlette:
    registry, view, health = registry_for(monitor), ModelView(predictor.served), monitor.health
    explaining = asyncio.Semaphore(_EXPLAINED_AT_ONCE)

    async def predict(request: Request) -> Response:
        explain = request.query_params.get("explain", "false").lower()
        if explain not in ("true", "false", "1", "0"):
            raise HTTPException(400, "explain must be true or false")
        body = await _body(request)
        if not monitor.restored:
            raise HTTPException(503, "the model is not restored yet")
        explains = explain in ("true", "1")
        if len(body) <= _QUICK_BYTES and not explains and not embed_of(predictor.served.model):
            answer, count = predictor.answer(body, False)
        else:
            async with explaining if explains else contextlib.nullcontext():
                answer, count = await run_in_threadpool(predictor.answer, body, explains)
        monitor.note_answered(count)
        return Response(answer, 200, _HEADERS, "application/json")

    def figures(name: str | None, tenant: str | None) -> dict[str, Any]:
        found: dict[str, Any] = {"review": learning.figures(tenant)} if learning else {}
        view.note_forgotten(monitor.forgotten)
        found |= monitor.status(tenant) | view.overview()
        if tenant is not None:  # the shared counts have other tenants' words
            return found | {"telling_fields": [], "example": {}}
        return found | ({} if name is None else {"portrait": view.portrait(name)})

    async def status(request: Request) -> Response:
        tenant = _tenant(request.query_params.get("tenant"), predictor.served)
        return _json(await run_in_threadpool(figures, request.query_params.get("class"), tenant))

    async def metrics(request: Request) -> Response:
        if learning:
            await run_in_threadpool(learning.figures)
        text = await run_in_threadpool(generate_latest, registry)
        return Response(text, headers=_HEADERS | {"Content-Type": CONTENT_TYPE_LATEST})

    async def describe(request: Request) -> Response:
        return _json(description(learning is not None, bool(access.token), tenant_path(predictor.served.model)))

    async def asset(request: Request) -> Response:
        name, media_type = _ASSETS[request.scope["path"]]
        return Response(resources.files(__package__).joinpath(name).read_bytes(), 200, _HEADERS, media_type)

    def probe(name: str) -> Handler:
        async def handle(request: Request) -> Response:
            passes = getattr(health, name)
            return _json({name: passes}, 200 if passes else 503)

        return handle

    def guarded(handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            access.check(request.headers)
            return await handler(request)

        return handle

    routes = [
        *(_learning_routes(learning, access, predictor.served) if learning else []),
        Route("/healthz", probe("healthy")),
        Route("/readyz", probe("ready")),
        Route("/predict", guarded(predict), methods=["POST"]),
        Route("/status", guarded(status)),
        Route("/metrics", guarded(metrics)),
        Route("/openapi.json", guarded(describe)),
        *(Route(path, guarded(asset)) for path in _ASSETS),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refuse, Refused: _refuse})


def _learning_routes(learning: Learning, access: Access, served: ServedModel) -> list[Route]:
    line, reviewing = Line(learning), asyncio.Semaphore(_REVIEWS_AT_ONCE)

    async def write(request: Request) -> Response:
        access.check_write({name.decode("latin-1"): text.decode("latin-1") for name, text in request.headers.raw})
        reply = await line.join(Post(request.scope["path"] == "/labels", await _body(request)))
        if isinstance(reply, Refused):
            raise reply
        return Response(reply, 200, None, "application/json")  # no browser shows or keeps it, so it needs no guards

    async def review(request: Request) -> Response:
        access.check(request.headers)
        limit = request.query_params.get("limit", str(REVIEW_LIMIT))
        if not (re.fullmatch("[0-9]{1,9}", limit) and 1 <= int(limit) <= MAX_EVENTS):
            raise HTTPException(400, f"limit must be a whole number from 1 to {MAX_EVENTS}")
        tenant = _tenant(request.query_params.get("tenant"), served)
        if reviewing.locked():
            raise overloaded()
        async with reviewing:
            listed = await run_in_threadpool(learning.review, int(limit), request.headers.get("reviewer"), tenant)
        return Response(listed, 200, _HEADERS, "application/json")

    async def forget(request: Request) -> Response:
        access.check_write(request.headers, has_body=False)
        tenant = _tenant(request.path_params["name"], served)
        assert tenant is not None
        if reviewing.locked():
            raise overloaded()
        async with reviewing:
            return Response(await run_in_threadpool(learning.forget, tenant), 200, _HEADERS, "application/json")

    return [
        *(Route(path, write, methods=["POST"]) for path in ("/events", "/labels")),
        Route("/review", review),
        Route("/tenants/{name:path}", forget, methods=["DELETE"]),
    ]
