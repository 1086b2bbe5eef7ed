"""The Tool that a callable's signature and docstring describe."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints, is_typeddict

import docstring_parser
from pydantic import (
    BaseModel,
    ConfigDict,
    PydanticUserError,
    TypeAdapter,
    ValidationError,
    create_model,
)

from hermes_core.errors import UsageError, describe_validation
from hermes_core.messages import JsonObject, to_json
from hermes_core.tools.definition import Tool, ToolOptions
from hermes_core.tools.schemas import field_names, without_keywords

_SECTION_TITLES = "|".join(section.title for section in docstring_parser.google.DEFAULT_SECTIONS)


def layers(function: Any) -> Iterator[Any]:
    """The callable, and then each one that it binds arguments to, wraps or stands for."""
    yield function
    if isinstance(function, partial):
        yield from layers(function.func)
    elif hasattr(function, "__wrapped__"):
        yield from layers(function.__wrapped__)
    elif not (inspect.isroutine(function) or inspect.isclass(function)):
        yield function.__call__


def bound_names(function: Any) -> set[str]:
    partials = [each for each in layers(function) if isinstance(each, partial)]
    return {name for each in partials for name in each.keywords}


def tool_from_signature(function: Callable[..., Any], options: ToolOptions) -> Tool:
    name = options.name or _name(function)
    try:
        hints, model = _arguments(function, name, options.session_parameter)
        parameters = model.model_json_schema()
    except (PydanticUserError, NameError) as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"tool {name}: a type hint has no schema: {cause}") from error
    description, documented = _read_docstring(function)
    for parameter, schema in parameters["properties"].items():
        if (text := _annotation(hints.get(parameter)) or documented.get(parameter)) is not None:
            schema.setdefault("description", text)

    def validate(arguments: JsonObject) -> dict[str, Any]:
        try:
            validated = model.model_validate_json(to_json(arguments))
        except ValidationError as error:
            raise ValueError(describe_validation(error)) from error
        return {field.removeprefix("arg_"): value for field, value in validated}

    described = options.description or description, without_keywords(parameters, "title")
    return Tool(
        name, *described, function, validate, place_of(function), options, _returned(function)
    )


def _returned(function: Callable[..., Any]) -> list[str]:
    """The fields that the return annotation names."""
    *_, innermost = layers(function)
    try:
        schema = TypeAdapter(get_type_hints(innermost)["return"]).json_schema(mode="serialization")
    except (KeyError, NameError, TypeError, PydanticUserError):  # The return hint is optional.
        hint = getattr(innermost, "__annotations__", {}).get("return")
        return [
            name
            for each in (hint, *get_args(hint))
            if is_typeddict(each)
            for name in each.__annotations__
        ]
    return field_names(schema, schema)


def place_of(function: Callable[..., Any]) -> str:
    *_, innermost = layers(function)
    code = getattr(innermost, "__code__", None)
    return f"{code.co_filename}, line {code.co_firstlineno}" if code else repr(innermost)


def _name(function: Callable[..., Any]) -> str:
    named = next(
        each for each in layers(function) if type(each) is not partial or "__name__" in vars(each)
    )
    return getattr(named, "__name__", type(named).__name__)


def _arguments(
    function: Callable[..., Any], tool: str, hidden: str | None
) -> tuple[dict[str, Any], type[BaseModel]]:
    """The hints of the parameters that the model fills in, and what validates them."""
    (*_, innermost), bound = layers(function), bound_names(function)
    # `signature` looks through a partial that has been given its function's name, but not a copy.
    outer = inspect.unwrap(function, stop=lambda each: isinstance(each, partial))
    if isinstance(outer, partial):
        function = partial(outer.func, *outer.args, **outer.keywords)
    shown = [p for p in inspect.signature(function).parameters.values() if p.name not in bound]
    shown = [parameter for parameter in shown if parameter.name != hidden]
    written = {p.name: p.annotation for p in shown if p.annotation is not p.empty}
    names = getattr(innermost, "__globals__", None) or vars(inspect.getmodule(innermost) or object)
    hints = get_type_hints(SimpleNamespace(__annotations__=written), dict(names), None, True)
    # The prefix frees names that a BaseModel keeps for itself, such as `schema` and `copy`.
    fields: dict[str, Any] = {}
    for parameter in shown:
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise UsageError(
                f"tool {tool}: arguments are passed by name, "
                f"so '{parameter.name}' must be an ordinary parameter"
            )
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[f"arg_{parameter.name}"] = (hints.get(parameter.name, Any), default)
    config = ConfigDict(extra="forbid", alias_generator=lambda field: field.removeprefix("arg_"))
    return hints, create_model(tool, __config__=config, **fields)


def _annotation(hint: Any) -> str | None:
    """The text in Annotated[str, "text"]."""
    if get_origin(hint) in (Union, UnionType):
        return next(filter(None, map(_annotation, get_args(hint))), None)
    notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    return next((note for note in notes if isinstance(note, str)), None)


def _read_docstring(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The description, and that of each parameter."""
    written = filter(None, map(inspect.getdoc, layers(function)))
    stock = inspect.getdoc(partial), inspect.getdoc(object.__call__)
    texts = [text for text in dict.fromkeys(written) if text not in stock]
    if inspect.isroutine(function):  # An object's class and its __call__ may each tell a part.
        texts = texts[:1]
    # Entries under "Args:" are often left unindented, which docstring_parser reads as prose.
    unindented_section = re.compile(r"^((?:Args|Returns|Raises):\n)((?:\S.*(?:\n|\Z))+)", re.M)
    text = unindented_section.sub(
        lambda section: section[1] + re.sub(r"(?m)^(?!\w+:$)(?=.)", "    ", section[2]),
        "\n\n".join(texts),
    )
    parsed = docstring_parser.parse("\n" + text)
    description = parsed.description or ""
    if parsed.style == docstring_parser.DocstringStyle.GOOGLE:  # It drops what follows a section.
        description = re.sub(rf"(?m)^(?:{_SECTION_TITLES}):[ \t]*(\n([ \t].*)?$)*", "", text)
    documented = {
        name.strip(): " ".join((entry.description or "").split())
        for entry in parsed.params
        for name in entry.arg_name.split(",")
    }
    return " ".join(description.split()), documented
