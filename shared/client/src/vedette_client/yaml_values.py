"""Reads YAML or JSON by the types that its fields should have, and remembers their lines.

YAML's own guesses are not used: it would take the tag `no` for false, and `010` for eight.
"""

import re
from typing import Any

import yaml
from msgspec import inspect

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LAYOUT = re.compile(r'^[ \xa0-]*(?:"?\w+"?:[ \xa0]+)?', re.MULTILINE)
_WHOLE = re.compile(r"[-+]?[0-9]{1,30}")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


class InvalidFile(ValueError):
    """Its text names the line or the field, and the cause."""


def compose(text: str) -> yaml.Node:
    """The file's one document."""
    text = re.sub(r"[ \t]*(?:\r\n?|\n|\Z)", "\n", text)
    # Text that was copied from a web page is laid out with no-break spaces.
    text = _LAYOUT.sub(lambda layout: layout[0].replace("\xa0", " "), text)
    if text.lstrip().startswith("{"):  # JSON may be indented with tabs, which YAML forbids
        text = text.replace("\t", " ")
    try:
        for token in yaml.scan(text, yaml.SafeLoader):
            # YAML would drop the negation from a condition such as `! has(event.details.user)`.
            if isinstance(token, yaml.TagToken):
                raise InvalidFile(f"line {_line(token)}: put text that begins with ! in quotes")
        documents = [each for each in yaml.compose_all(text, yaml.SafeLoader) if not is_null(each)]
    except yaml.MarkedYAMLError as error:
        raise InvalidFile(_described(error)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InvalidFile(f"line {line}: holds a control character") from None
    if not documents:
        raise InvalidFile("is empty")
    if documents[1:]:
        raise InvalidFile(f"line {_line(documents[1])}: a second document begins. Keep to one.")
    root: yaml.Node = documents[0]
    return root


def is_null(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def dump(value: object) -> str:
    """YAML that `Reader` reads back as it was."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
    is_plain = text.isprintable() and not _NUMBER.fullmatch(text) and text.lower() not in _BOOLEANS
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')


_Dumper.add_representer(str, _represent_text)


class Reader:
    """A `path` names a field as fleet's errors do, such as `rules[0].config`."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}

    def fault(self, path: str, cause: str, near: str = "") -> InvalidFile:
        line = self.lines.get(path) or self.lines.get(near)
        return InvalidFile(": ".join(filter(None, (f"line {line}" if line else "", path, cause))))

    def mapping(self, node: yaml.Node, path: str) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self.fault(path, "expected keys with values, as in `name: value`")
        merged: dict[str, yaml.Node] = {}
        own: dict[str, yaml.Node] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InvalidFile(f"line {_line(key)}: put text that begins with {{ or [ in quotes")
            if key.tag == "tag:yaml.org,2002:merge":
                for source in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self.mapping(source, path) | merged
                continue
            name = _text(key)
            field = f"{path}.{name}" if path else name
            self.lines[field] = _line(key)
            if name in own:
                raise self.fault(field, "is given twice")
            own[name] = value
        return merged | own

    def sequence(self, node: yaml.Node, path: str) -> list[yaml.Node]:
        if not isinstance(node, yaml.SequenceNode):
            raise self.fault(path, "expected a list, as in [a, b] or lines that begin with -")
        self.lines |= {f"{path}[{index}]": _line(each) for index, each in enumerate(node.value)}
        return list(node.value)

    def value(self, node: yaml.Node, path: str, kind: inspect.Type) -> Any:
        kind, free = _bare(kind), inspect.AnyType()
        if is_null(node):
            return None
        is_free = isinstance(kind, inspect.AnyType)
        if isinstance(kind, inspect.ListType) or (is_free and isinstance(node, yaml.SequenceNode)):
            item = kind.item_type if isinstance(kind, inspect.ListType) else free
            items = enumerate(self.sequence(node, path))
            return [self.value(each, f"{path}[{index}]", item) for index, each in items]
        if not isinstance(node, yaml.ScalarNode) and isinstance(kind, _SCALARS):
            raise self.fault(path, "expected one value. Put text with [, { or a colon in quotes.")
        if isinstance(node, yaml.ScalarNode) and isinstance(kind, (*_SCALARS, inspect.AnyType)):
            return self._scalar(node, path, kind)
        pairs = self.mapping(node, path).items()
        return {name: self.value(each, f"{path}.{name}", free) for name, each in pairs}

    def _scalar(self, node: yaml.ScalarNode, path: str, kind: inspect.Type) -> object:
        text = _text(node)
        word = text.strip().lower()
        number = (
            (int if _WHOLE.fullmatch(word) else float)(word) if _NUMBER.fullmatch(word) else None
        )
        match kind:
            case inspect.BoolType():
                found, expected = _BOOLEANS.get(word), "true or false"
                return self._required(found, path, expected, text)
            case inspect.IntType() | inspect.FloatType():
                return self._required(number, path, "a number, such as 5 or 0.9", text)
            case inspect.LiteralType(values=values):
                choice = word if word in values else None
                return self._required(choice, path, f"one of {', '.join(map(str, values))}", text)
            case inspect.AnyType() if node.style is None:
                return _BOOLEANS.get(word, text if number is None else number)
        return text

    def _required(self, found: object, path: str, expected: str, text: str) -> object:
        if found is None:
            raise self.fault(path, f'expected {expected}, not "{text[:40]}"')
        return found


_SCALARS = (
    inspect.StrType,
    inspect.BoolType,
    inspect.IntType,
    inspect.FloatType,
    inspect.LiteralType,
)


def _bare(kind: inspect.Type) -> inspect.Type:
    """The type without its metadata and without `| None`."""
    if isinstance(kind, inspect.Metadata):
        return _bare(kind.type)
    if isinstance(kind, inspect.UnionType):
        return _bare(next(each for each in kind.types if not isinstance(each, inspect.NoneType)))
    return kind


def _text(node: yaml.ScalarNode) -> str:
    """JSON escapes an emoji as two halves, which YAML does not join."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _line(part: yaml.Node | yaml.Token) -> int:
    return int(part.start_mark.line) + 1


def _described(error: yaml.MarkedYAMLError) -> str:
    at, began = error.problem_mark, error.context_mark
    line, cause = at.line + 1 if at else 1, str(error.problem)
    if "'\\t'" in cause:
        return f"line {line}: has a tab, where YAML allows only spaces"
    if began and began.line + 1 != line:
        cause += f" ({error.context} that begins on line {began.line + 1})"
    return f"line {line}: {cause}. Check the indentation, commas and quotes."
