"""The routes."""

import base64
import secrets
import time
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

from streamnb import InvalidSample
from streamnb._hosting import ServedModel, summarise

from ..errors import Rejected
from ..events.answers import answer_of, encode, explanation_of
from ..events.decoding import MAX_RECORD_BYTES, as_event, parse_json
from ..events.reserved_fields import ReservedFields
from ..monitoring.monitor import Monitor
from .metrics import registry_for

MAX_EVENTS = 1000
_FIELDS_SHOWN = 12
_ASSETS = {
    "/": ("page.html", "text/html"),
    "/page.js": ("page.js", "text/javascript"),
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


def _offered_token(request: Request) -> bytes:
    """A bearer token, or the password of basic authentication, which is what a browser can send."""
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
    return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""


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


def _predict(served: ServedModel, fields: ReservedFields, body: bytes, explain: bool) -> Any:
    def answer(value: Any, where: str = "") -> dict[str, Any]:
        try:
            event = as_event(value)
            event_id = fields.strip(event)
            guess, why = served.explained(event) if explain else (served.answer(event), None)
            found = answer_of(guess, event_id, fields.id_field is not None)
            return found if why is None else found | {"explanation": explanation_of(why)}
        except (Rejected, InvalidSample) as error:
            raise HTTPException(422, f"{where}{error}") from None

    try:
        parsed = parse_json(body)
    except Rejected as error:
        raise HTTPException(400, error.detail) from None
    if not isinstance(parsed, list):
        return answer(parsed)
    if len(parsed) > MAX_EVENTS:
        raise HTTPException(413, f"the list has {len(parsed)} events; the limit is {MAX_EVENTS}")
    return [answer(value, f"event {i}: ") for i, value in enumerate(parsed)]


class _TellingFields:
    """A summary holds up learning, so it is reused: the larger the model, the longer."""

    def __init__(self, served: ServedModel) -> None:
        self._served = served
        self._fields: list[Any] = []
        self._expires = 0.0

    def get(self) -> list[Any]:
        if (started := time.monotonic()) > self._expires:
            self._fields = summarise(self._served.model)["fields"][:_FIELDS_SHOWN]
            self._expires = time.monotonic() + 50 * (time.monotonic() - started)
        return self._fields


def build_app(monitor: Monitor, served: ServedModel, fields: ReservedFields, token: str | None) -> Starlette:
    registry, telling, health = registry_for(monitor), _TellingFields(served), monitor.health

    async def predict(request: Request) -> Response:
        explain = request.query_params.get("explain", "false").lower()
        if explain not in ("true", "false", "1", "0"):
            raise HTTPException(400, "explain must be true or false")
        body = await _body(request)
        if not monitor.restored:
            raise HTTPException(503, "the model is not restored yet")
        return _json(await run_in_threadpool(_predict, served, fields, body, explain in ("true", "1")))

    async def status(request: Request) -> Response:
        return _json(monitor.status() | {"telling_fields": await run_in_threadpool(telling.get)})

    async def metrics(request: Request) -> Response:
        return Response(generate_latest(registry), headers=_HEADERS | {"Content-Type": CONTENT_TYPE_LATEST})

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
            if token and not secrets.compare_digest(_offered_token(request), token.encode()):
                raise HTTPException(401, "a token is needed", {"WWW-Authenticate": 'Basic realm="streamnb"'})
            return await handler(request)

        return handle

    async def refuse(request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return _json({"error": error.detail}, error.status_code, error.headers)

    routes = [
        Route("/healthz", probe("healthy")),
        Route("/readyz", probe("ready")),
        Route("/predict", guarded(predict), methods=["POST"]),
        Route("/status", guarded(status)),
        Route("/metrics", guarded(metrics)),
        *(Route(path, guarded(asset)) for path in _ASSETS),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: refuse})
