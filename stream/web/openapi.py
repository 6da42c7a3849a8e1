"""The OpenAPI description, made from the routes' own types and docstrings."""

import inspect
import re
from collections.abc import Sequence
from functools import reduce
from importlib.metadata import version
from operator import or_
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec
from aiohttp import web

from stream.schemas import load_schema
from stream.web.routing import Route, media_type

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_ERROR = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
_ERRORS = {
    "400": "A parameter or the body is wrong.",
    "401": "The token is missing or wrong.",
    "403": "The Host or Origin is foreign, or the worker is off loopback and has no token.",
    "404": "There is no such thing.",
    "413": "The body is too large.",
    "503": "The worker is not ready, is too busy, or cannot reach Kafka.",
}
_OPEN_ROUTES = {
    "/healthz": "200 unless the worker should be restarted.",
    "/readyz": "200 once the worker can answer for the cluster.",
    "/metrics": "Prometheus metrics.",
}


def describe(routes: Sequence[Route]) -> Schema:
    components: Schema = {"Error": _ERROR}
    paths = {
        re.sub(r":[^}]*", "", route.path): {route.method.lower(): _operation(route, components)} for route in routes
    }
    for path, summary in _OPEN_ROUTES.items():
        text = {"description": "Plain text."}
        paths[path] = {"get": {"summary": summary, "security": [], "responses": {"200": text, "503": text}}}
    published = msgspec.json.encode(load_schema("estimate")["$defs"])
    components |= msgspec.json.decode(published.replace(b"#/$defs/", _REFERENCE.format(name="").encode()))
    return {
        "openapi": "3.1.0",
        "info": {"title": "geochirp", "version": version("geochirp"), "summary": "Any worker answers for the cluster."},
        "paths": paths,
        "security": [{}, {"token": []}],
        "components": {"schemas": components, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(route: Route, components: Schema) -> Schema:
    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    error = {"application/json": {"schema": {"$ref": _REFERENCE.format(name="Error")}}}
    operation = {
        "operationId": route.handler.__name__,
        "summary": summary,
        "description": description,
        "parameters": _parameters(route),
        "responses": {
            "200": {"description": summary, "content": _content(route.answer, components)},
            **{status: {"description": meaning, "content": error} for status, meaning in _ERRORS.items()},
        },
    }
    if route.body:
        return operation | {"requestBody": {"required": True, "content": {"application/json": {"schema": route.body}}}}
    return operation


def _parameters(route: Route) -> list[Schema]:
    (query,) = msgspec.json.schema_components([route.query])[1].values()
    parameters = []
    for name, schema in query["properties"].items():
        given = next(each for each in schema.get("anyOf", [schema]) if each != {"type": "null"})
        in_path = f"{{{name}" in route.path
        where = {"name": name, "in": "path" if in_path else "query", "required": in_path}
        parameters.append(where | {"description": given.pop("description", ""), "schema": given})
    return parameters


def _content(answer: Any, components: Schema) -> Schema:
    if answer is web.StreamResponse:
        return {"text/event-stream": {}}
    kinds = get_args(answer) or [answer]
    by_media = {media: [kind for kind in kinds if media_type(kind) == media] for media in map(media_type, kinds)}
    return {media: {"schema": _schema(reduce(or_, kinds), components)} for media, kinds in by_media.items()}


def _schema(kind: Any, components: Schema) -> Schema:
    """msgspec describes only what it could decode, which leaves out unions of untagged structs."""
    if get_origin(kind) is UnionType:
        return {"anyOf": [_schema(member, components) for member in get_args(kind)]}
    if get_origin(kind) is list:
        return {"type": "array", "items": _schema(get_args(kind)[0], components)}
    (schema,), named = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
    components |= named
    return schema
