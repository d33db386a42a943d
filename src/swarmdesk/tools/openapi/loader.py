"""An OpenAPI 3 file's operations as tools.

- A tool takes its name from `operationId`, and its arguments from the parameters and the body's
  fields.
- For `library.yaml`, `LIBRARY_API_KEY` or `LIBRARY_TOKEN` holds the key, token or `user:password`.
  Where an operation needs several, each is `LIBRARY_` and its scheme's name. A scheme's `x-env`
  names another variable.
- `LIBRARY_BASE_URL` replaces the first of `servers`.
- Only a GET follows a redirect, and only on the same host. References to other files are not
  followed, and files cannot be uploaded.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from swarmdesk.call import current_call
from swarmdesk.core.effects import Intent
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line
from swarmdesk.tools import manifests, schemas
from swarmdesk.tools.load_errors import explain, shown
from swarmdesk.tools.manifests import ManifestError
from swarmdesk.tools.openapi.requests import FORM, Api, Key, Operation, Parameter, send
from swarmdesk.tools.schema_dialects import Schema, follow, inline, merge_all_of, normalise
from swarmdesk.tools.spec import Arguments, LoadError, ToolSpec

_VERSION = re.compile(r"""(?m)(^|[{,]\s*)["']?(openapi|swagger)["']?\s*:\s*["']?\d""")
_PATH_KEY = re.compile(r"""\s*["']?(/\S*?)["']?\s*:(\s|\{|$)""")
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_OUR_HEADERS = {"accept", "content-type", "authorization", "host", "content-length"}
_PLACES = ("path", "query", "header", "cookie")


def is_api_file(file: Path) -> bool:
    """Judged by its name, or by an OpenAPI version in it."""
    if "openapi" in file.name.lower():
        return True
    small = file.is_file() and file.stat().st_size <= manifests.LARGEST_MANIFEST
    return small and _VERSION.search(manifests.read_manifest(file)) is not None


def load_api(
    file: Path,
    settings: Settings,
    headers: Mapping[str, str] | None = None,
    query: Mapping[str, Any] | None = None,
) -> tuple[list[ToolSpec], list[LoadError]]:
    """`headers` and `query` go with every request."""
    text = manifests.read_manifest(file)
    document = (manifests.parse_json if file.suffix == ".json" else manifests.parse_yaml)(text)
    if not isinstance(document, dict) or not str(document.get("openapi")).startswith("3"):
        raise ManifestError("Only OpenAPI 3 is read. Convert the file to it.", 1)
    if not isinstance(document.get("paths"), dict):
        raise ManifestError("It has no `paths`, and so no operations.", 1)
    stem = re.sub(r"[._-]?openapi[._-]?", "", file.name.rpartition(".")[0], flags=re.IGNORECASE)
    given = {name: value for name, value in (headers or {}).items() if value is not None}
    api = Api(_identifier(stem or file.parent.name).lower(), given, dict(query or {}))
    reader = _Reader(document, api)
    tools, errors = [], []
    lines = _lines_of_paths(text)
    source = shown(file, settings.agency)
    for path, item in document["paths"].items():
        if not str(path).startswith("/"):
            continue
        line = lines.get(path)
        try:
            item = reader.resolve(item or {})
        except UsageError as error:
            errors.append(LoadError(source, line, f"{path}: {error}"))
            continue
        for method in (each for each in _METHODS if each in item):
            try:
                tools.append(reader.tool(method, path, item, {"source": source, "line": line}))
            except Exception as error:
                cause = explain(error, settings.agency, file).cause
                errors.append(LoadError(source, line, f"{method.upper()} {path}: {cause}"))
    return tools, errors


class _Reader:
    """One document, whose references it follows."""

    def __init__(self, document: dict[str, Any], api: Api) -> None:
        self._document = document
        self._api = api

    def resolve(self, node: Any) -> dict[str, Any]:
        seen = []
        while isinstance(node, dict) and "$ref" in node and node["$ref"] not in seen:
            seen.append(node["$ref"])
            node = follow(node["$ref"], self._document)
        if not isinstance(node, dict) or "$ref" in node:
            raise UsageError(f"{seen[-1] if seen else node} is not an object in this file.")
        return node

    def tool(self, method: str, path: str, item: dict[str, Any], place: Any) -> ToolSpec:
        entry = self.resolve(item[method])
        keys = [list(self._keys(option)) for option in self._security(entry)]
        schema: Schema = {"type": "object", "properties": {}, "required": []}
        parameters = list(self._parameters(item, entry, keys, schema))
        for name in re.findall(r"\{([^}]+)\}", path):
            if not any(each.name == name and each.place == "path" for each in parameters):
                argument = _add(schema, name, {"type": ["string", "integer"]}, required=True)
                parameters.append(Parameter(argument, name, "path"))
        media_type, whole_body = self._body(entry, schema)
        servers = entry.get("servers") or item.get("servers") or self._document.get("servers")
        operation = Operation(
            api=self._api,
            method=method.upper(),
            server=_server_url(servers[0]) if servers else "",
            path=path,
            parameters=parameters,
            media_type=media_type,
            whole_body=whole_body,
            keys=keys,
        )

        def validate(arguments: Arguments) -> Arguments:
            if "additionalProperties" not in schema:
                schemas.refuse_unknown(arguments, schema["properties"])
            return schemas.check(schema, arguments)

        async def describe(_arguments: Arguments) -> Intent:
            operation.check_settings(current_call().settings)
            return Intent(app=self._api.name)

        texts = dict.fromkeys(str(entry[k]) for k in ("summary", "description") if entry.get(k))
        return ToolSpec(
            name=_identifier(str(entry.get("operationId") or f"{method}_{path}")),
            description=one_line(" ".join(texts) or f"{method.upper()} {path}", 1000),
            parameters=schemas.for_model(schema),
            validate=validate,
            null_may_clear=True,
            invoke=partial(send, operation),
            describe=describe,
            effect="read" if method == "get" else "send",
            origin="app",
            category=self._api.name,
            offered=False,
            **place,
        )

    def _parameters(
        self, item: dict[str, Any], entry: dict[str, Any], keys: list[list[Key]], schema: Schema
    ) -> Iterator[Parameter]:
        listed = map(
            self.resolve, [*(item.get("parameters") or ()), *(entry.get("parameters") or ())]
        )
        ours = {(key.place, key.name.lower()) for key in chain.from_iterable(keys)}
        ours |= {("header", name.lower()) for name in (*_OUR_HEADERS, *self._api.headers)}
        ours |= {("query", name.lower()) for name in self._api.query}
        for (place, name), each in {(p.get("in"), str(p.get("name"))): p for p in listed}.items():
            if place not in _PLACES:
                raise UsageError(f"The parameter {name} needs an `in` of {', '.join(_PLACES)}.")
            if (place, name.lower()) in ours:
                continue
            content: dict[str, Any] = next(iter((each.get("content") or {}).values()), {})
            inner = self._schema(each.get("schema") or content.get("schema"))
            inner |= {"description": str(each["description"])} if each.get("description") else {}
            required = place == "path" or each.get("required") is True
            style = "json" if content else each.get("style", "form" if place == "query" else "")
            argument = _add(schema, name, inner, required=required)
            yield Parameter(argument, name, place, style, each.get("explode", style == "form"))

    def _body(self, entry: dict[str, Any], schema: Schema) -> tuple[str | None, str | None]:
        """Add the body's arguments. Gives its media type, and the one argument that is all of it."""
        body = self.resolve(entry.get("requestBody") or {})
        if not (content := body.get("content")):
            return None, None
        usable = [kind for kind in content if "json" in kind or kind == "*/*"]
        usable += [kind for kind in content if kind.startswith((FORM, "multipart/form-data"))]
        media_type = next(iter(usable or content))
        inner = self._schema(
            (content[media_type] or {}).get("schema") if usable else {"type": "string"}
        )
        fields = inner.get("properties", {})
        choice = inner.keys() & {"oneOf", "anyOf"}
        if not fields or choice or fields.keys() & schema["properties"].keys():
            return media_type, _add(schema, "body", inner, required=body.get("required") is True)
        # As arguments of their own, the fields can be named in rules, and recipients are noticed.
        for name, each in fields.items():
            if not (isinstance(each, dict) and each.get("readOnly")):
                _add(schema, name, each, required=name in inner.get("required", ()))
        if inner.get("additionalProperties", False) is not False:
            schema["additionalProperties"] = inner["additionalProperties"]
        return media_type, None

    def _schema(self, schema: Any) -> Schema:
        return merge_all_of(normalise(inline(schema or {}, self._document)))

    def _security(self, entry: dict[str, Any]) -> list[Mapping[str, Any]]:
        """The ways to sign in, of which any will do."""
        return entry.get("security", self._document.get("security")) or []

    def _keys(self, names: Mapping[str, Any]) -> Iterator[Key]:
        for name in names:
            scheme = self.resolve({"$ref": f"#/components/securitySchemes/{name}"})
            prefix = self._api.prefix
            own = f"{prefix}_{_identifier(name).replace('-', '_').upper()}"
            usual = (f"{prefix}_API_KEY", f"{prefix}_TOKEN") if len(names) == 1 else ()
            variables = (str(scheme["x-env"]),) if "x-env" in scheme else (*usual, own)
            if scheme.get("type") == "apiKey":
                yield Key(variables, scheme["in"], scheme["name"])
            else:
                kind = str(scheme.get("scheme", "bearer")).capitalize()
                yield Key(variables, "header", "Authorization", kind)


def _lines_of_paths(text: str) -> dict[str, int]:
    """In one pass, since a file may hold a thousand."""
    found = (_PATH_KEY.match(line) for line in text.split("\n"))
    return {match.group(1): number for number, match in enumerate(found, 1) if match}


def _add(schema: Schema, name: str, inner: Any, *, required: bool) -> str:
    while name in schema["properties"]:
        name += "_"
    schema["properties"][name] = inner
    if required:
        schema["required"].append(name)
    return name


def _server_url(server: Mapping[str, Any]) -> str:
    url = str(server.get("url", ""))
    for name, variable in (server.get("variables") or {}).items():
        url = url.replace(f"{{{name}}}", str(variable.get("default", "")))
    return url


def _identifier(text: str) -> str:
    return re.sub(r"_*[^\w-]+_*", "_", text, flags=re.ASCII).strip("_")
