"""Reading YAML as people mean it, validated, with errors that name the file and line."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar, cast

import yaml
from pydantic import TypeAdapter, ValidationError

from hermes_core.errors import UsageError
from hermes_core.files.reading import parse_json, read_text
from hermes_core.limits import MAX_NESTING, MAX_YAML_BYTES, MAX_YAML_NODES

Shape = TypeVar("Shape")
_TOO_DEEP = f"nested more than {MAX_NESTING} deep"


class _Loader(yaml.CSafeLoader):
    """Plain scalars are typed as in JSON, so ON, NO, 0700, 12:30 and dates stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]


class YamlFile(Generic[Shape]):
    """A YAML or JSON file whose `value` has been validated against a type."""

    def __init__(
        self, path: Path, shape: type[Shape], prepare: Callable[[yaml.Node], object] = id
    ) -> None:
        self.path, self._prepare = path, prepare
        self._text = read_text(path, MAX_YAML_BYTES)
        self._is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson")
        data = parse_json(self._text, path) if self._is_json else self._load()
        try:
            self.value: Shape = TypeAdapter(shape).validate_python(data)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"])) or "the top level"
            cause = fault["msg"].removeprefix("Value error, ")
            raise self.error(fault["loc"], f"{where}: {cause}") from error

    def error(self, keys: Sequence[str | int], cause: str) -> UsageError:
        """An error about the value that the keys lead to."""
        if self._is_json:  # JSON may hold tabs, and escaped surrogate pairs, which libyaml refuses.
            try:
                node = yaml.compose(self._text.expandtabs(), yaml.SafeLoader)
            except yaml.YAMLError:  # Not all JSON is YAML, and then the line is not known.
                return UsageError(f"{self.path}: {cause}")
        else:
            node = yaml.compose(self._text, _Loader)
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                node = next((value for name, value in node.value if name.value == key), node)
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                node = node.value[key]
        return UsageError(f"{self.path}, line {node.start_mark.line + 1 if node else 1}: {cause}")

    def _load(self) -> Any:
        _add_json_resolvers()
        try:
            _check_size(self._text)
            loader = _Loader(self._text)
            if (root := loader.get_single_node()) is None:
                raise UsageError(f"{self.path} is empty")
            _check_nodes(root)
            self._prepare(root)
            return loader.construct_document(root)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = str(error.problem)
            if "nesting depth" in cause:  # libyaml reads ahead, and can meet its own limit first.
                cause = _TOO_DEEP
            elif re.search("mapping values|expected|cannot start", cause):
                cause += " (quote text that holds ': ' or starts with a brace)"
            raise UsageError(f"{self.path}, line {line}: {cause}") from error
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            raise UsageError(f"{self.path}, line {line}: {error.reason}") from error


class _Dumper(yaml.SafeDumper):
    """Quotes all text that our loader, or a plain one, would take for something else."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


def to_yaml(data: Any) -> str:
    _add_json_resolvers()
    style: dict[str, Any] = {"allow_unicode": True, "sort_keys": False, "default_flow_style": None}
    return str(yaml.dump(data, Dumper=_Dumper, width=100, **style))


@cache
def _add_json_resolvers() -> None:
    for tag, pattern in {
        "null": "~|null|",
        "bool": "true|false|True|False",
        "int": "-?(0|[1-9][0-9]{0,99})",
        "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
        "merge": "<<",
    }.items():
        for kind in (_Loader, _Dumper):
            kind.add_implicit_resolver(
                f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{pattern})$"), None
            )


def _check_size(text: str) -> None:
    """Refuse a file past the limits as it streams by, before anything is built from it."""
    depth = values = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if isinstance(event, yaml.NodeEvent):
            values += 1
        _check_limits(event, depth, values)


def _check_limits(place: yaml.Node | yaml.Event, depth: int, values: int) -> None:
    if depth > MAX_NESTING:
        raise fault_at(place, _TOO_DEEP)
    if values > MAX_YAML_NODES:
        raise fault_at(place, f"more than {MAX_YAML_NODES:,} values once aliases are expanded")


def _check_nodes(root: yaml.Node) -> None:
    """Refuse repeated keys, and aliases that expand without end or past the limit."""
    waiting, visited = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        visited += 1
        _check_limits(node, depth, visited)
        if isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise fault_at(key, "text that starts with a brace must be quoted")
                if key.value in seen:
                    raise fault_at(key, f"the key '{key.value}' is repeated")
                seen.add(key.value)
                waiting.append((value, depth + 1))


def fault_at(place: yaml.Node | yaml.Event, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=cast(yaml.Mark, place.start_mark))
