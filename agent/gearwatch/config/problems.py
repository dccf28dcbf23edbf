"""Turns pydantic's findings into messages with a line, a key and a remedy."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from pydantic_core import ErrorDetails

from gearwatch.config.section import UnknownKey
from gearwatch.config.yaml_tree import SECRET_SIGN, KeyPath, Problem, YamlTree

_EXPECTED = {
    "bool": "true or false",
    "dict": "`key: value` lines, indented below it",
    "float": "a number, without a unit and with a point for decimals",
    "finite": "a number",
    "int": "a whole number, without a unit",
    "model": "`key: value` lines, indented below it",
    "path": "a path",
    "string": "one piece of text",
    "tuple": "a list, such as [a, b]",
}
_CREDENTIALS = re.compile(r"(?<=:/).*@")
"""In an address, also after it was taken for a path and lost a slash."""


def explain(errors: list[ErrorDetails], tree: YamlTree) -> set[Problem]:
    located = [(_key_path(error["loc"], tree.data), error) for error in errors]
    # A misspelt key is one mistake, though it also leaves the right key missing.
    meant = {
        (*path[:-1], _nearest(str(path[-1]), error["input"].allowed))
        for path, error in located
        if isinstance(error["input"], UnknownKey)
    }
    # Pydantic also calls a list too short when it has thrown out its items.
    parents = {path[:-1] for path, _ in located if path}
    known = {problem.key for problem in tree.problems}
    problems = set()
    for path, error in located:
        if error["type"] == "missing" and path in meant:
            continue
        if error["type"] == "too_short" and path in parents:
            continue
        path, message = _describe(path, error, _line(path, tree) in tree.secret_lines)
        problem = tree.problem(_line(path, tree), path, _CREDENTIALS.sub("***@", message))
        if problem.key not in known:
            problems.add(problem)
    return problems


def _key_path(location: tuple[int | str, ...], data: Any) -> KeyPath:
    """Drops the steps that pydantic adds for itself, such as the chosen `type`."""
    path: list[str | int] = []
    tag_was_dropped = False
    for step in location:
        if isinstance(data, dict) and step == data.get("type") and path and not tag_was_dropped:
            tag_was_dropped = True
        elif step != "[key]":
            path.append(step)
            tag_was_dropped = False
            data = data.get(step) if isinstance(data, dict) else None
    return tuple(path)


def _line(path: KeyPath, tree: YamlTree) -> int:
    while path and path not in tree.lines:
        path = path[:-1]
    return tree.lines.get(path, 1)


def _describe(path: KeyPath, error: ErrorDetails, is_secret: bool) -> tuple[KeyPath, str]:
    kind, given, context = error["type"], error["input"], error.get("ctx", {})
    if isinstance(given, UnknownKey):
        if f"{path[-1]}_env" in given.allowed:
            return path, f"does not belong in this file. Use `{path[-1]}_file` or `{path[-1]}_env`"
        return path, f"unknown key. {_suggest(str(path[-1]), given.allowed)}"
    if kind == "missing":
        return path, "is missing. Add it"
    if kind == "union_tag_not_found":
        if typo := _nearest("type", given):
            return (*path, typo), "unknown key. Did you mean `type`?"
        return (*path, "type"), "is missing. Add it, to say what kind this is"
    if kind == "union_tag_invalid":
        return (*path, "type"), _not_a_choice(context["tag"], context["expected_tags"], is_secret)
    if kind == "literal_error":
        return path, _not_a_choice(str(given), context["expected"], is_secret)
    if kind == "value_error":
        return path, str(context["error"])
    found = _quoted(given, is_secret)
    if kind.endswith(("_type", "_parsing", "_number", "_from_float")):
        return path, f"needs {_EXPECTED.get(kind.split('_')[0], 'another value')}, not {found}"
    limit = re.sub(r"^\w+ should (.*?)( after validation.*)?$", r"must \1", error["msg"])
    return path, f"{limit}; it is {found}" if isinstance(given, str) else limit


def _quoted(given: object, is_secret: bool) -> str:
    if isinstance(given, str) and not is_secret and not SECRET_SIGN.search(given):
        return repr(given[:60])
    return "what is here"


def _not_a_choice(given: str, quoted_choices: str, is_secret: bool) -> str:
    choices = re.findall(r"'(.*?)'", quoted_choices)
    return f"{_quoted(given, is_secret)} is not possible here. {_suggest(given, choices)}"


def _suggest(given: str, choices: Iterable[str]) -> str:
    if nearest := _nearest(given, choices):
        return f"Did you mean `{nearest}`?"
    return f"Use one of: {', '.join(choices)}"


def _nearest(given: str, choices: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(given[:100].lower(), list(choices), n=1)), None)
