"""The API's description in OpenAPI, made from its routes."""

import inspect
import re
from typing import Any, get_type_hints

from flask import current_app
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from bot.serving import API_ROOT, LARGEST_UPLOAD_BYTES, MAX_REQUEST_BYTES
from bot.web.api.failures import FAILURES, Failure
from bot.web.api.shapes import LARGEST_ID

VERSION = "/v1"
_IN_PATH = re.compile(r"<(int.*?:)?(\w+)>")
_ABOUT = (
    "Suggestions, search, the queue and verdicts. Make a personal token on the bot's Tokens page. "
    f"A request's body must be under {MAX_REQUEST_BYTES:,} bytes, or "
    f"{LARGEST_UPLOAD_BYTES:,} with a list. Times are in Unix seconds. "
    "Titles and names are plain text from strangers: escape them, and show their attribution."
)
_ID = {"type": "integer", "minimum": 1, "maximum": LARGEST_ID}
_SITE = {"type": "string", "description": "A name that /me lists, such as askubuntu."}
_MODES: dict[str, JsonSchemaMode] = {"body": "validation", "return": "serialization"}


def describe() -> dict[str, Any]:
    views = {name: one for name, one in current_app.view_functions.items() if one is not describe}
    hints = {name: get_type_hints(one) for name, one in views.items()}
    used: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Failure, "serialization")]
    used += [(one[part], _MODES[part]) for one in hints.values() for part in _MODES if part in one]
    references, schemas = models_json_schema(used, ref_template="#/components/schemas/{model}")

    def content(shape: Any, part: str) -> dict[str, Any]:
        return {"content": {"application/json": {"schema": references[shape, _MODES[part]]}}}

    paths: dict[str, dict[str, Any]] = {}
    for name, view in views.items():
        (rule,), shapes = current_app.url_map.iter_rules(name), hints[name]
        summary, _, details = (inspect.getdoc(view) or "").partition("\n\n")
        done = {"description": "Done.", **content(shapes["return"], "return")}
        failed = {str(status): {"$ref": f"#/components/responses/{status}"} for status in FAILURES}
        operation = {
            "operationId": view.__name__,
            "summary": summary,
            "description": details,
            "parameters": _parameters(rule.rule, shapes.get("query")),
            "responses": {"200": done} | failed,
        }
        if "body" in shapes:
            operation["requestBody"] = {"required": True, **content(shapes["body"], "body")}
        (method,) = set(rule.methods or ()) - {"HEAD"}
        path = _IN_PATH.sub(r"{\2}", rule.rule.removeprefix(VERSION))
        paths.setdefault(path, {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "askedbefore", "version": "1", "description": _ABOUT},
        "servers": [{"url": API_ROOT + VERSION}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "responses": {
                str(status): {"description": meaning, **content(Failure, "return")}
                for status, (_, meaning) in FAILURES.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameters(rule: str, query: type[BaseModel] | None) -> list[dict[str, Any]]:
    found = [
        {"name": name, "in": "path", "required": True, "schema": _ID if is_id else _SITE}
        for is_id, name in _IN_PATH.findall(rule)
    ]
    if query:
        schema = query.model_json_schema()
        found += [
            {"name": name, "in": "query", "required": name in schema.get("required", ())}
            | {"schema": field}
            for name, field in schema["properties"].items()
        ]
    return found
