"""Reads what a plain Makefile would build by default. Nothing in it is run."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)?([\w.]+)\s*(:*=|[?+]=)\s*(.*)")
_CONDITION = re.compile(r"(else\s+)?if(n?)(eq|def)\b\s*(.*)")
_RULE = re.compile(r"([^:=]+)::?([^=;]*)(?:;(.*))?")
_USE = re.compile(r"\$[({]([^(){}$]*)[)}]")
_IMPLICIT = "$(CPPFLAGS) $(CFLAGS) $(CXXFLAGS) $(NVCCFLAGS) $(LDFLAGS) $(LDLIBS)"
_NO_COMPILERS = ("echo", "rm", "mkdir", "ls", "ln", "cp", "install")
_MAX_DEPTH, _MAX_LENGTH = 20, 100_000


class Rule(NamedTuple):
    target: str
    needs: list[str]
    recipe: list[str]  # its words


def default_rules(text: str) -> list[Rule]:
    """Those that `make` with no argument can reach. The last stands for make's built-in ones."""
    variables: dict[str, str] = {}
    written: list[tuple[str, str, list[str]]] = []
    for line in _active_lines(text, variables):
        if line.startswith("\t") and written:
            written[-1][2].append(line)
        elif match := _ASSIGNMENT.fullmatch(line.strip()):
            name, sign, value = match.groups()
            value = _expanded(value, variables) if sign.startswith(":") else value
            if sign != "?=" or name not in variables:
                variables[name] = f"{variables.get(name, '')} {value}" if sign == "+=" else value
        elif match := _RULE.fullmatch(_expanded(line.strip(), variables)):
            written.append((match[1], match[2], [match[3] or ""]))
    rules = [
        Rule(target, needs.split(), _words(recipe, variables))
        for targets, needs, recipe in written
        for target in targets.split()
    ]
    reached = [rule.target for rule in rules if not re.match(r"\.[A-Za-z]|.*%", rule.target)][:1]
    for target in reached:  # which grows
        needs = (need for rule in rules if rule.target == target for need in rule.needs)
        reached += [need for need in dict.fromkeys(needs) if need not in reached]
    used = [r for r in rules if r.target in reached or re.match(r"\.[a-z]|.*%", r.target)]
    return [*used, Rule("%", [], _words([_IMPLICIT], variables))]


def _active_lines(text: str, variables: dict[str, str]) -> Iterator[str]:
    branches: list[list[bool]] = []  # for each open `if`, whether each branch so far is taken
    for whole in text.replace("\\\n", " ").split("\n"):
        line = whole.partition("#")[0].rstrip()
        if match := _CONDITION.fullmatch(line.strip()):
            if not (match[1] and branches):
                branches.append([])
            holds = _holds(match[3], _expanded(match[4], variables), variables) != bool(match[2])
            branches[-1].append(holds and not any(branches[-1]))
        elif line.strip() == "else" and branches:
            branches[-1].append(not any(branches[-1]))
        elif line.strip() == "endif":
            del branches[-1:]
        elif line and all(taken[-1] for taken in branches):
            yield line


def _holds(kind: str, condition: str, variables: dict[str, str]) -> bool:
    if kind == "def":
        return bool(variables.get(condition.strip()))
    sides = re.findall(r"[\"'](.*?)[\"']", condition) or condition.strip("() ").split(",")
    return len({side.strip() for side in sides}) == 1


def _expanded(text: str, variables: dict[str, str]) -> str:
    for _ in range(_MAX_DEPTH):
        text = _USE.sub(lambda use: _value(use[1], variables), text)[:_MAX_LENGTH]
    return text


def _value(use: str, variables: dict[str, str]) -> str:
    """Suffixes are not changed: an object file and its source tell us the same."""
    function, _, arguments = use.partition(" ")
    first, *_, last = [*arguments.split(","), ""][: max(arguments.count(",") + 1, 2)]
    if function == "addprefix":
        return " ".join(first.strip() + word for word in last.split())
    if function in ("wildcard", "strip", "sort", "notdir"):
        return first
    return last if function == "patsubst" else variables.get(use.partition(":")[0], "")


def _words(lines: list[str], variables: dict[str, str]) -> list[str]:
    words = []
    for line in lines:
        with suppress(ValueError):
            found = shlex.split(_expanded(line, variables))
            words += found if found and found[0].lstrip("@-") not in _NO_COMPILERS else []
    return words
