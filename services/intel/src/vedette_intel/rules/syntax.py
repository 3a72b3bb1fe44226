"""Checks that a rule parses, since a broken one would reach every agent."""

from collections.abc import Mapping

import yaml
import yara_x

from vedette_runtime.errors import Invalid
from vedette_schema.feeds import Family

_REQUIRED: Mapping[Family, tuple[str, ...]] = {
    "sigma": ("title", "logsource", "detection", "detection.condition"),
    "atr": ("title", "id", "severity", "detection"),
}
_SIGMA_CORRELATION = ("title", "correlation.type")


def check(family: Family, content: str) -> None:
    if family != "yara":
        _check_yaml(family, content)
    elif fault := _yara_fault(content):
        raise fault


def _broken(line: int, cause: str) -> Invalid:
    return Invalid(f"content: line {line}: {cause}", "invalid_rule")


def _yara_fault(content: str) -> Invalid | None:
    """The rule's first error, if it has one.

    It is returned rather than raised. A traceback would keep the compiler alive, and yara-x allows
    only the thread that made a compiler to free it.
    """
    compiler = yara_x.Compiler(includes_enabled=False)
    try:
        compiler.add_source(content)
    except yara_x.CompileError:
        error = compiler.errors()[0]
        return _broken(error.get("line", 1), error["title"])
    return None if any(True for _ in compiler.build()) else _broken(1, "holds no rule")


def _check_yaml(family: Family, content: str) -> None:
    try:
        # Parse only into nodes: they keep their line numbers, and aliases are not expanded.
        documents = list(yaml.compose_all(content, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        raise _broken(
            error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
        ) from None
    except yaml.reader.ReaderError as error:
        raise _broken(content.count("\n", 0, error.position) + 1, error.reason) from None
    except RecursionError:
        raise _broken(1, "is nested too deeply") from None
    if not (documents := [each for each in documents if _is_filled(each)]):
        raise _broken(1, "holds no rule")
    for document in documents:
        correlates = family == "sigma" and _child(document, "correlation")
        for path in _SIGMA_CORRELATION if correlates else _REQUIRED[family]:
            node = document
            for key in path.split("."):
                if (child := _child(node, key)) is None:
                    raise _broken(node.start_mark.line + 1, f"the key {path} is missing or empty")
                node = child


def _child(node: yaml.Node, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for name, value in pairs if name.value == key and _is_filled(value)), None)


def _is_filled(node: yaml.Node) -> bool:
    return bool(node.value) and node.tag != "tag:yaml.org,2002:null"
