"""JSON Schemas: reading them, walking them, and checking a value or a call against one."""

import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cache, lru_cache, partial
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

import regress

from hermes_core.errors import UsageError
from hermes_core.files.wording import say
from hermes_core.messages import JsonObject, ToolCall, leaves, to_json

_HOLD_DEFINITIONS = ("$defs", "definitions")
_HOLD_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", *_HOLD_DEFINITIONS}
_HOLD_SCHEMAS = {
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
}
JSON_TYPES: dict[type, str] = {
    **{str: "string", bool: "boolean", int: "integer", float: "number"},
    **{list: "array", dict: "object", type(None): "null"},
}
_NULLABLE = ("nullable", "x-nullable")  # in OpenAPI 3.0 and 2
_DEEPEST_REFERENCE, _DEEPEST_FIELD = 8, 4
_HOLD_PARAMETERS = ("parameters", "input_schema", "inputSchema")  # OpenAI's, Anthropic's and MCP's
_WRAPPERS = ("json_schema", "schema", "function", *_HOLD_PARAMETERS)
# Their digests. A check takes milliseconds, which each task and each request would pay again.
valid_schemas: set[bytes] = set()
_MOST_VALID_SCHEMAS = 10_000


def map_schema(schema: JsonObject, change: Callable[[JsonObject], JsonObject]) -> JsonObject:
    """A copy with `change` applied to every subschema, and never to data such as a default."""

    def mapped(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(mapped, part))
        return map_schema(part, change) if isinstance(part, dict) else part

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            copy[keyword] = {name: mapped(item) for name, item in value.items()}
        elif keyword in _HOLD_SCHEMAS:
            copy[keyword] = mapped(value)
    return change(copy)


def alternatives(schema: Any, root: JsonObject, depth: int = 0) -> Iterator[JsonObject]:
    """The plain schemas that a schema stands for, through its references and unions."""
    if not isinstance(schema, dict) or depth > _DEEPEST_REFERENCE:
        return
    yield schema
    inner = [part for keyword in ("anyOf", "oneOf", "allOf") for part in schema.get(keyword, ())]
    for part in [*inner, referred_to(schema["$ref"], root)] if "$ref" in schema else inner:
        yield from alternatives(part, root, depth + 1)


def types_of(schema: Any, root: JsonObject) -> set[str]:
    """The JSON types that a schema allows. An empty set means that it allows any."""
    types: set[str] = set()
    for each in alternatives(schema, root):
        named = each.get("type") or []
        types.update([named] if isinstance(named, str) else named)
        choices = each.get("enum", [each["const"]] if "const" in each else [])
        types.update(JSON_TYPES[type(choice)] for choice in choices)
    return types


def schemas_at(path: str, root: JsonObject) -> Iterator[JsonObject]:
    """The schemas of the value at a path such as items[0].sku, and of its list if it is an item."""
    found = lists = list(alternatives(root, root))
    for key, index in re.findall(r"([^.[\]]+)|\[(\d+)\]", path):
        lists = found if index else []
        inner = [
            each.get("items") if index else each.get("properties", {}).get(key) for each in found
        ]
        found = [plain for each in inner for plain in alternatives(each, root)]
    yield from (*found, *lists)


def field_names(schema: Any, root: JsonObject, depth: int = 0) -> list[str]:
    """The names of a result's fields. One that holds objects is replaced by their fields."""
    names: list[str] = []
    for each in alternatives(schema, root) if depth < _DEEPEST_FIELD else ():
        names += field_names(each.get("items"), root, depth + 1)
        for name, inner in each.get("properties", {}).items():
            names += field_names(inner, root, depth + 1) or [name]
    return list(dict.fromkeys(names))


def referred_to(reference: str, root: JsonObject) -> Any:
    node: Any = root
    for key in _keys_of(reference):
        children = dict(enumerate(node)) if isinstance(node, list) else node or {}
        node = children.get(int(key) if isinstance(node, list) else key)
    return node


def _keys_of(reference: str) -> list[str]:
    parts = reference.split("/")[1:]
    return [unquote(part).replace("~1", "/").replace("~0", "~") for part in parts]


def without_keywords(schema: JsonObject, *keywords: str) -> JsonObject:
    return map_schema(schema, lambda node: {k: v for k, v in node.items() if k not in keywords})


def without_noise(schema: JsonObject) -> JsonObject:
    """The schema without what costs tokens and tells a model nothing."""

    def trim(node: JsonObject) -> JsonObject:
        noise: list[tuple[str, Any]] = [
            ("additionalProperties", False),
            ("default", None),
            ("description", ""),
        ]
        noise += [(holder, {}) for holder in _HOLD_DEFINITIONS]
        type_first = sorted(node.items(), key=lambda pair: pair[0] != "type")
        return dict(pair for pair in type_first if pair not in noise)

    return map_schema(schema, trim)


def read_schema_data(schema: Any, source: str) -> JsonObject:
    """The schema in standard form. Refuses an invalid one, and a $ref that leads nowhere in it."""
    if not isinstance(schema, dict):
        raise UsageError(f"{source}: a JSON Schema must be an object")
    try:
        to_json(schema)
    except TypeError as error:
        raise UsageError(f"{source}: a JSON Schema must be plain data ({error})") from error
    for wrapper in _WRAPPERS:  # A wrapper, if read as a schema, would allow anything.
        if isinstance(schema.get(wrapper), dict) and "properties" not in schema:
            schema = schema[wrapper]
    is_draft_4 = "draft-04" in str(schema.get("$schema"))

    def standard(node: JsonObject) -> JsonObject:
        node = {k: v for k, v in node.items() if v is not None or k in ("const", "default")}
        if not str(node.get("$ref", "#")).startswith("#"):
            raise UsageError(f"{source}: $ref {node['$ref']} points outside the schema; inline it")
        draft = node.get("$schema", "")
        if type(draft) is not str or not re.fullmatch(r"[\w:/.#-]*", draft, re.A):
            raise UsageError(f"{source}: $schema must be the address of a draft")
        return _with_null(node if is_draft_4 else _with_numeric_exclusive_bounds(node))

    schema = _without_unused_definitions(_with_components_as_definitions(schema))
    # The whole is never null: a tool's arguments, for one, are always an object.
    found = map_schema(schema | dict.fromkeys(_NULLABLE), standard)
    if "$schema" not in found:
        found = _from_older_drafts(found)
    if (digest := sha256(repr(found).encode()).digest()) not in valid_schemas:
        _check_schema(found, source)
        if len(valid_schemas) < _MOST_VALID_SCHEMAS:
            valid_schemas.add(digest)
    return found


def _check_schema(found: JsonObject, source: str) -> None:
    import jsonschema

    patterns = jsonschema.FormatChecker(())
    patterns.checks("regex", ValueError)(
        lambda text: type(text) is not str or bool(pattern_searcher(text))
    )
    validator: Any = jsonschema.validators.validator_for(found)
    try:
        validator.check_schema(found, format_checker=patterns)
        # Older drafts do not look inside $defs, though a $ref leads there all the same.
        validator.check_schema({"definitions": found.get("$defs", {})}, format_checker=patterns)
    except jsonschema.SchemaError as error:
        raise UsageError(
            f"{source}: not a valid JSON Schema at {error.json_path}: {error.message}"
        ) from error
    if reference := next(_dangling_references(found), None):
        raise UsageError(f"{source}: $ref {reference} leads nowhere")


def _with_components_as_definitions(schema: JsonObject) -> JsonObject:
    """OpenAPI keeps its definitions under components/schemas."""

    def moved(node: JsonObject) -> JsonObject:
        if isinstance(node.get("$ref"), str):
            node["$ref"] = node["$ref"].replace("#/components/schemas/", "#/$defs/")
        return node

    match schema:
        case {"components": {"schemas": dict(definitions), **others}, **rest}:
            if not others and "$defs" not in rest:
                return map_schema(rest | {"$defs": definitions}, moved)
    return schema


def _without_unused_definitions(schema: JsonObject) -> JsonObject:
    """Servers that are made from an API often give each tool the definitions of all."""
    holders = [key for key in _HOLD_DEFINITIONS if isinstance(schema.get(key), dict)]
    unused = {(key, name): part for key in holders for name, part in schema[key].items()}
    used = [{key: part for key, part in schema.items() if key not in holders}]
    for part in used:  # It grows as references are followed.
        for path, reference in leaves(part):
            if path.endswith(("$ref", "$dynamicRef")) and isinstance(reference, str):
                if re.match("#[^/]", reference):  # An anchor may be in any of them.
                    return schema
                if (place := tuple(_keys_of(reference)[:2])) in unused:
                    used.append(unused.pop(place))
    return schema | {
        key: {name: part for name, part in schema[key].items() if (key, name) not in unused}
        for key in holders
    }


def _with_null(node: JsonObject) -> JsonObject:
    """Write OpenAPI's `nullable` as JSON Schema does."""
    if True not in [node.pop(keyword, None) for keyword in _NULLABLE]:
        return node
    if node.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        told: JsonObject = {key: node.pop(key) for key in ("description", "default") if key in node}
        return {"anyOf": [node, {"type": "null"}], **told}
    for keyword, null in (("type", "null"), ("enum", None)):
        allowed = [node[keyword]] if isinstance(node.get(keyword), str) else node.get(keyword)
        if isinstance(allowed, list) and null not in allowed:
            node[keyword] = [*allowed, null]
    return node


def _dangling_references(schema: JsonObject) -> Iterator[str]:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012, specification_with

    draft = specification_with(schema.get("$schema", ""), default=DRAFT202012)
    root: Resource[Any] = draft.create_resource(schema)
    parts = [(root, Registry().resolver_with_root(root))]
    for part, resolver in parts:  # It grows with each part's own parts.
        if not isinstance(part.contents, dict):
            continue
        try:
            resolver.lookup(part.contents.get("$ref", "#"))
        except (Unresolvable, ValueError, TypeError):  # The last two: a key into a list or number.
            yield part.contents["$ref"]
        parts += [(each, resolver.in_subresource(each)) for each in part.subresources()]


def _with_numeric_exclusive_bounds(node: JsonObject) -> JsonObject:
    """In draft 4, exclusiveMinimum was true or false. In later drafts it is the bound itself."""
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    return node


def _from_older_drafts(schema: JsonObject) -> JsonObject:
    """Rewrite older drafts' keywords, since a schema that names no draft is read as the newest."""

    def required_by_parent(node: JsonObject) -> JsonObject:
        properties = node["properties"] if isinstance(node.get("properties"), dict) else {}
        inner = {name: each for name, each in properties.items() if isinstance(each, dict)}
        marked = [name for name, each in inner.items() if each.pop("is required", False)]
        if isinstance(node.get("required"), bool):
            node["is required"] = node.pop("required")
        if marked and isinstance(listed := node.get("required", []), list):
            node["required"] = listed + [name for name in marked if name not in listed]
        return node

    def renamed(node: JsonObject) -> JsonObject:
        if isinstance(node.get("items"), list):
            node["prefixItems"], node["items"] = node["items"], node.pop("additionalItems", True)
        if isinstance(node.get("dependencies"), dict):
            for name, needs in node.pop("dependencies").items():
                keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
                node.setdefault(keyword, {})[name] = needs
        return node

    return without_keywords(
        map_schema(map_schema(schema, required_by_parent), renamed), "is required"
    )


def has_no_keywords(schema: JsonObject) -> bool:
    """Whether it only looks like a schema, as {"year": "integer"} does, and allows anything."""
    import jsonschema

    keywords = jsonschema.validators.validator_for(schema).VALIDATORS.keys()
    return keywords.isdisjoint(schema) and bool(schema.keys() - {"$schema", "title", "description"})


def read_tool_schema(given: JsonObject) -> JsonObject:
    """A tool's schema in OpenAI's form, from that, a bare function, or Anthropic's or MCP's."""
    function = given.get("function", given)
    if not (isinstance(function, dict) and isinstance(name := function.get("name"), str)):
        raise UsageError("every tool must be a function with a name")
    given_ones = filter(None, map(function.get, _HOLD_PARAMETERS))
    parameters = next(given_ones, {"type": "object", "properties": {}})
    parameters = read_schema_data(parameters, f"the parameters of {name}")
    if _is_flat(parameters):
        raise UsageError(f'put the parameters of {name} in {{"type": "object", "properties": ...}}')
    described = {"name": name, "description": function.get("description") or ""}
    return {"type": "function", "function": described | {"parameters": parameters}}


def _is_flat(parameters: JsonObject) -> bool:
    """Whether names map straight to types. Read as a schema, that would allow anything."""
    keywords = {*_HOLD_NAMED_SCHEMAS, *_HOLD_SCHEMAS, "type", "title", "description"}
    others = [value for key, value in parameters.items() if key not in keywords]
    return "properties" not in parameters and any(
        "type" in value if isinstance(value, dict) else value in JSON_TYPES.values()
        for value in others
    )


def schema_faults(value: Any, schema: JsonObject, *, local_times: bool = False) -> list[str]:
    """Each way in which the value breaks the schema.

    The formats date-time and time require a UTC offset. With `local_times` they do not, so that
    a model does not have to invent one.
    """
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = _with_javascript_patterns(jsonschema.validators.validator_for(schema))
    # A $ref to a root that names its draft would go back to the plain validator.
    schema = {key: part for key, part in schema.items() if key != "$schema"}
    formats = validator.FORMAT_CHECKER
    formats = _with_local_times(formats) if local_times else formats
    # An empty registry keeps jsonschema from fetching a $ref over the network.
    checker = validator(schema, format_checker=formats, registry=Registry())
    try:
        return [f"{fault.json_path}: {fault.message}" for fault in checker.iter_errors(value)]
    except Unresolvable as error:
        raise UsageError(f"the schema has a $ref that leads nowhere: {error.ref}") from error


@cache
def _with_local_times(strict: Any) -> Any:
    def conforms(kind: str, text: object) -> bool:
        return not isinstance(text, str) or any(
            strict.conforms(text + ending, kind) for ending in ("", "Z", ":00Z")
        )

    lenient = deepcopy(strict)
    for kind in ("date-time", "time"):
        lenient.checks(kind)(partial(conforms, kind))
    return lenient


def call_faults(call: ToolCall, tools: Sequence[JsonObject]) -> list[str]:
    """What is wrong with a call, for tools that we know only by their schemas."""
    if call.fault:
        return [say("unreadable_call", fault=call.fault)]
    for tool in tools:
        if tool["function"]["name"] == call.name:
            return schema_faults(call.arguments, tool["function"]["parameters"], local_times=True)
    listed = ", ".join(tool["function"]["name"] for tool in tools)
    return [say("unknown_tool", name=call.name, tools=listed or "none")]


@lru_cache(maxsize=1024)
def pattern_searcher(pattern: str) -> Callable[[str], object]:
    """Compile a schema's pattern, or raise ValueError.

    JSON Schema's patterns are JavaScript's, with \\p{L} and the like, but Pydantic writes Python's.
    """
    try:
        return re.compile(pattern).search
    except re.error:
        try:
            return regress.Regex(pattern, flags="u").find
        except regress.RegressError as error:
            raise ValueError(str(error)) from error


@cache
def _with_javascript_patterns(plain: Any) -> Any:
    """Extend a validator class of jsonschema, which knows only Python's patterns."""
    import jsonschema

    def pattern(_: Any, wanted: str, value: Any, schema: JsonObject) -> Iterator[Exception]:
        if isinstance(value, str) and not pattern_searcher(wanted)(value):
            yield jsonschema.ValidationError(f"{value!r} does not match {wanted!r}")

    def by_key(keyword: str, validator: Any, _: Any, value: Any, schema: JsonObject) -> Any:
        """The plain check, with each pattern replaced by the keys that it matches."""
        if isinstance(value, dict) and "patternProperties" in schema:
            matched = {
                f"^{re.escape(key)}$(?#{number})": part
                for number, (wanted, part) in enumerate(schema["patternProperties"].items())
                for key in filter(pattern_searcher(wanted), value)
            }
            schema = schema | {"patternProperties": matched or {"(?!)": {}}}
        return plain.VALIDATORS[keyword](validator, schema[keyword], value, schema)

    keyed = {name: partial(by_key, name) for name in ("patternProperties", "additionalProperties")}
    return jsonschema.validators.extend(plain, {"pattern": pattern, **keyed})  # type: ignore[no-untyped-call]
