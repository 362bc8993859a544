"""/openapi.json. The tests hold the server to it."""

import copy
from importlib.metadata import version
from typing import Any

from ..events.decoding import MAX_RECORD_BYTES
from ..events.reserved_fields import MAX_ID_LENGTH
from .learning import MAX_EVENTS, REVIEW_LIMIT

Schema = dict[str, Any]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _of(*types: str, about: str | None = None, **more: Any) -> Schema:
    return {"type": types[0] if len(types) == 1 else list(types), **more} | (
        {"description": about} if about else {}
    )


def _object(required: Schema, optional: Schema | None = None, about: str | None = None) -> Schema:
    return _of("object", about=about, required=list(required), properties=required | (optional or {}))


def _mapping(values: Schema, about: str | None = None) -> Schema:
    return _of("object", about=about, additionalProperties=values)


def _one_or_list(name: str) -> Schema:
    return {"oneOf": [_ref(name), _of("array", about=f"Up to {MAX_EVENTS:,}.", items=_ref(name))]}


_CLASS = "string", "number", "boolean", "null"
_ID = _of("string", "number", "boolean", minLength=1, maxLength=MAX_ID_LENGTH)
_TERMS = _mapping(_of("number", "null"), "By class; null for an impossible one.")
_COUNT = _of("integer", minimum=0)
_SCHEMAS = {
    "Event": _of("object", about="Any fields. Those of --label, --id-field and --time-field are no features."),
    "Answer": _object(
        {
            "prediction": _of(*_CLASS, about="Null until the model has learnt something."),
            "probabilities": _mapping(_of("number", minimum=0, maximum=1), "By class."),
        },
        {
            "event_id": _of(*_CLASS),
            "act": _of("boolean", about="With a decision rule."),
            "unfamiliar": _of("boolean", about="With --unfamiliar: whether the event fits no known class."),
            "reasons": _of("array", items=_object({"field": _of("string"), "value": {}, "weight": {}})),
            "checkpoint": _of("string", "null", about="With the reasons: the time of the latest checkpoint."),
            "unknown_fields": _of("array", about="Those that the model has never met.", items=_of("string")),
            "explanation": _object(
                {
                    "prior": _TERMS,
                    "evidence": _mapping(_TERMS, "By field."),
                    "tokens": _mapping(_mapping(_TERMS), "By field and word."),
                    "unused": _mapping(_of("string"), "Why a field gave no evidence."),
                }
            ),
        },
    ),
    "Status": _object(
        dict.fromkeys(["events", "learned", "rejected", "waiting_events", "waiting_labels"], _COUNT)
        | dict.fromkeys(["healthy", "ready"], _of("boolean"))
        | dict.fromkeys(["model", "recent", "lifetime"], _of("object"))
        | {"late_labels": _mapping(_COUNT), "warnings": _of("array", items=_of("string"))},
        about="The main ones of the figures that the page shows.",
    ),
    "Error": _object({"error": _of("string")}),
}
_LEARNING_SCHEMAS = {
    "EventAnswer": {"allOf": [_ref("Answer"), _object({"event_id": _ID})]},
    "Label": _object(
        {"event_id": _ID, "label": _of(*_CLASS, "array", about="Null withdraws.", items=_of(*_CLASS), maxItems=1)}
    ),
    "LabelOutcome": _object(
        {
            "event_id": _ID,
            "outcome": _of(
                "string",
                about="waiting: no such event is held. skipped: it came within --skip.",
                enum=["joined", "corrected", "withdrawn", "repeated", "waiting", "skipped"],
            ),
        }
    ),
    "WaitingEvent": {"allOf": [_ref("EventAnswer"), _object({"event": _ref("Event")})]},
}
_ERRORS = {
    400: "The body is not JSON, or a parameter is wrong.",
    401: "The token is missing or wrong.",
    403: "The Host or the Origin is not allowed.",
    409: "The id belongs to another event. Nothing has changed.",
    413: f"Over {MAX_RECORD_BYTES:,} bytes or {MAX_EVENTS:,} items, or too much to explain.",
    415: "The Content-Type is not application/json.",
    422: "An item cannot be used. The error names it, and nothing has changed.",
    503: "Starting, overloaded, or unable to write. Try again.",
}


def _content(schema: Schema, media_type: str = "application/json") -> Schema:
    return {"content": {media_type: {"schema": schema}}}


def _parameter(name: str, place: str, schema: Schema, about: str) -> Schema:
    return {"name": name, "in": place, "schema": schema, "description": about}


def _route(
    name: str, about: str, reply: Schema, errors: list[int], body: str | None = None, *parameters: Schema
) -> Schema:
    responses = {"200": {"description": "Done.", **reply}}
    for status in sorted([401, 403, *errors]):
        responses[str(status)] = {"description": _ERRORS[status], **_content(_ref("Error"))}
    if 503 in errors:
        responses["503"]["headers"] = {"Retry-After": {"required": True, "schema": _of("integer")}}
    operation = {"operationId": name, "summary": about, "parameters": list(parameters), "responses": responses}
    if body is None:
        return {"get": operation}
    return {"post": operation | {"requestBody": {"required": True, **_content(_one_or_list(body))}}}


def _probe(name: str, about: str) -> Schema:
    reply = _content(_object({name: _of("boolean")}))
    responses = {"200": {"description": "Yes.", **reply}, "503": {"description": "No.", **reply}}
    return {"get": {"operationId": name, "summary": about, "security": [], "responses": responses}}


_PATHS = {
    "/predict": _route(
        "predict",
        "Answer events, and learn nothing.",
        _content(_one_or_list("Answer")),
        [400, 413, 422, 503],
        "Event",
        _parameter("explain", "query", _of("boolean", default=False), "Add each field's evidence."),
    ),
    "/status": _route(
        "status",
        "Counts, measures and warnings.",
        _content(_ref("Status")),
        [],
        None,
        _parameter("class", "query", _of("string"), "Add a portrait of this class."),
    ),
    "/metrics": _route("metrics", "The same for Prometheus.", _content(_of("string"), "text/plain"), []),
    "/healthz": _probe("healthy", "Whether it makes progress."),
    "/readyz": _probe("ready", "Whether it has its model, and can do its work."),
    "/openapi.json": _route("openapi", "This description.", _content(_of("object")), []),
    "/": _route("page", "The live page, which loads its own scripts.", _content(_of("string"), "text/html"), []),
}
_TENANT = _of("string", minLength=1)
_FORGETTING = _route(
    "forget",
    "Erase a tenant: its counts, its waiting events and its entities.",
    _content(
        _object(
            {"tenant": _TENANT, "samples": _of("number", about="Their weight."), "waiting_events": _COUNT},
            about="What it had. Zeros say that there was no such tenant.",
        )
    ),
    [400, 415, 503],
    None,
    _parameter("name", "path", _TENANT, "The tenant.") | {"required": True},
)["get"]
_LEARNING_PATHS = {
    "/events": _route(
        "events",
        "Answer events, and keep them for their labels. The same id and event again gets its first answer.",
        _content(_one_or_list("EventAnswer")),
        [400, 409, 413, 415, 422, 503],
        "Event",
    ),
    "/labels": _route(
        "labels",
        "Give, correct or withdraw the labels of events.",
        _content(_one_or_list("LabelOutcome")),
        [400, 413, 415, 422, 503],
        "Label",
    ),
    "/review": _route(
        "review",
        "Waiting events with no label, the least sure first. One place in ten goes to a random one.",
        _content(_of("array", items=_ref("WaitingEvent"))),
        [400, 503],
        None,
        _parameter(
            "limit", "query", _of("integer", minimum=1, maximum=MAX_EVENTS, default=REVIEW_LIMIT), "At most."
        ),
        _parameter("Reviewer", "header", _of("string"), "Any name. Other names get other events, while there are."),
    ),
}


def description(learns: bool, has_token: bool, tenant_field: str | None) -> Schema:
    whole = copy.deepcopy(_without_tenants(learns, has_token))
    if tenant_field:
        _add_tenants(whole["paths"], whole["components"]["schemas"], tenant_field)
    return whole


def _add_tenants(paths: Schema, schemas: Schema, field: str) -> None:
    about = {"/status": "Adds its classes. Counts and scores still cover all.", "/review": "Only this tenant's."}
    for path in paths.keys() & about.keys():
        paths[path]["get"]["parameters"].append(_parameter("tenant", "query", _TENANT, about[path]))
    paths["/status"]["get"]["responses"]["400"] = paths["/predict"]["post"]["responses"]["400"]
    schemas["Event"]["description"] += f" {field} names the tenant."
    schemas["Status"]["properties"]["tenant"] = _object(
        {
            "name": _TENANT,
            "classes": _mapping(_of("number")),
            "scope": _of("string", about="Which parts are its own."),
        }
    )
    if "Label" in schemas:
        paths["/tenants/{name}"] = {"delete": _FORGETTING}
        schemas["WaitingEvent"]["allOf"].append(_object({"tenant": _TENANT}))
        schemas["Label"]["properties"][field] = _of("string", "number", about="The event's tenant.")
        schemas["Label"]["required"] += [] if "." in field else [field]  # a path may also be given as objects


def _without_tenants(learns: bool, has_token: bool) -> Schema:
    schemes = {name: {"type": "http", "scheme": name} for name in ("bearer", "basic") if has_token}
    return {
        "openapi": "3.1.0",
        "info": {"title": "streamnb", "version": version("streamnb")},
        "security": [{name: []} for name in schemes],
        "paths": (_LEARNING_PATHS if learns else {}) | _PATHS,
        "components": {"schemas": _SCHEMAS | (_LEARNING_SCHEMAS if learns else {}), "securitySchemes": schemes},
    }
