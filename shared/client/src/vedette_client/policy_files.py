"""A policy as a YAML or JSON file."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import charset_normalizer
import msgspec
import yaml
from msgspec import inspect

from vedette_client import yaml_values
from vedette_client.yaml_values import InvalidFile
from vedette_schema.policies import CONFIGS, NewPolicy, Policy, Rule
from vedette_schema.wire import Object

# What fleet adds to a policy. A saved answer of the API has these too.
_SERVED = ("id", "version", "createdAt", "withdrawnAt", "inUse", "broadcastedTo", "warnings")
_SETTINGS = {name for config in CONFIGS.values() for name in config.__struct_encode_fields__}
_FIELD = re.compile(r"\w+(?:\[\d+\]|\.\w+)*")


@dataclass(frozen=True)
class PolicyFile:
    """`policy.org_id` is None both for a global policy and for one that names no owner."""

    policy: NewPolicy
    is_global: bool
    lines: dict[str, int]

    def locate(self, message: str) -> str:
        """Put its line before a message of fleet's that begins with a field."""
        field = _FIELD.match(message)
        line = field and self.lines.get(field[0])
        return f"line {line}: {message}" if line else message


def read(content: bytes) -> PolicyFile:
    """Raises `InvalidFile`, with a cause fit for the user."""
    try:
        return _policy(yaml_values.compose(_decoded(content)))
    except RecursionError:
        raise InvalidFile("is nested too deeply, or an alias refers to itself") from None


def write(policy: NewPolicy | Policy, *, is_global: bool = False) -> str:
    fields = {
        "name": policy.name,
        "description": policy.description,
        "org_id": policy.org_id,
        "global": is_global,
        "tags": policy.tags,
    }
    rules = [
        {"type": rule.type}
        | ({} if rule.enabled else {"enabled": False})
        | ({"simulate": True} if rule.simulate is True else {})
        | {"config": rule.config}
        for rule in policy.rules
    ]
    document = {name: value for name, value in fields.items() if value} | {"rules": rules}
    return yaml_values.dump(document)


def _decoded(content: bytes) -> str:
    # Unicode is tried alone first, or Chinese in UTF-8 may be judged to be Windows-1252.
    for code_pages in (["utf_8", "utf_16", "utf_32"], ["cp1252"]):
        if found := charset_normalizer.from_bytes(content, cp_isolation=code_pages, threshold=1):
            return str(found.best())
    raise InvalidFile("is not text in UTF-8, UTF-16 or Windows-1252")


def _policy(root: yaml.Node) -> PolicyFile:
    reader = yaml_values.Reader()
    nodes = reader.mapping(root, "")
    if nodes.keys() == {"ok", "data"}:
        nodes = reader.mapping(nodes["data"], "")
    served = [nodes.pop(name, None) for name in _SERVED]
    says_global = "global" in nodes and reader.value(
        nodes.pop("global"), "global", inspect.BoolType()
    )
    _refuse_unknown(reader, nodes, [*NewPolicy.__struct_encode_fields__, "global"], "")
    rules = nodes.pop("rules", None)
    fields = _fields(reader, nodes, NewPolicy, "")
    if rules is None or yaml_values.is_null(rules):
        raise InvalidFile("rules: is missing. For a policy with none, write rules: []")
    fields["rules"] = [
        _rule(reader, node, f"rules[{index}]")
        for index, node in enumerate(reader.sequence(rules, "rules"))
    ]
    policy: NewPolicy = _converted(reader, fields, NewPolicy, "")
    if says_global and policy.org_id:
        raise reader.fault("global", "a global policy cannot have an org_id")
    was_global = any(served) and "org_id" in nodes and policy.org_id is None
    return PolicyFile(policy, bool(says_global or was_global), reader.lines)


def _rule(reader: yaml_values.Reader, node: yaml.Node, path: str) -> Rule:
    nodes = reader.mapping(node, path)
    for name in nodes:
        if name in _SETTINGS and name not in Rule.__struct_encode_fields__:
            raise reader.fault(f"{path}.{name}", "belongs in config. Indent it below config:")
    _refuse_unknown(reader, nodes, Rule.__struct_encode_fields__, f"{path}.")
    config = nodes.pop("config", None)
    rule: Rule = _converted(reader, _fields(reader, nodes, Rule, f"{path}."), Rule, path)
    if config and not yaml_values.is_null(config):
        settings = reader.mapping(config, f"{path}.config")
        rule.config = _fields(reader, settings, CONFIGS[rule.type], f"{path}.config.")
    return rule


def _fields(
    reader: yaml_values.Reader, nodes: dict[str, yaml.Node], kind: type, prefix: str
) -> Object:
    """The values that are not null, each read as the type of its field, if it has one."""
    struct = inspect.type_info(kind)
    assert isinstance(struct, inspect.StructType)
    types = {field.encode_name: field.type for field in struct.fields}
    return {
        name: reader.value(node, prefix + name, types.get(name, inspect.AnyType()))
        for name, node in nodes.items()
        if not yaml_values.is_null(node)
    }


def _refuse_unknown(
    reader: yaml_values.Reader, names: Iterable[str], known: Iterable[str], prefix: str
) -> None:
    """Ignoring a misspelt `tags` or `enabled` would turn a rule on where it was not meant."""
    for name in names:
        if name not in known:
            near = get_close_matches(name.lower(), known, n=1)
            advice = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(known)}."
            raise reader.fault(prefix + name, f"is unknown. {advice}")


def _converted(reader: yaml_values.Reader, fields: Object, kind: type, path: str) -> Any:
    prefix = f"{path}." if path else ""
    for field in msgspec.structs.fields(kind):
        if field.required and field.encode_name not in fields:
            raise reader.fault(prefix + field.encode_name, "is missing", near=path)
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        cause, _, where = str(error).partition(" - at `$.")
        if "regex" in cause:
            cause = "must be one line, and not blank"
        raise reader.fault(prefix + where.rstrip("`"), cause.replace("`str`", "text")) from None
