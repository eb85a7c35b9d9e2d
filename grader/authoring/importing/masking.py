"""Turns what a solution printed into the text that any right program must print."""

import difflib
import re
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from grader.checks.assertions.output import ANYTHING, NUMBER, last_digit
from grader.model.result import VIRTUAL_DEVICE

_VALUE = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)"
_UNIT = (
    r"[mnuµμ]?s(?:ecs?)?|(?:milli|micro|nano)?seconds?|cycles|[kmgt]i?b(?:ytes)?(?:/s(?:ec)?|ps)"
    r"|[kmgt]?(?:fl)?op(?:s|/s|s/s)|\w+/s(?:ec)?"
)
_WITH_UNIT = re.compile(rf"(?<![\w.])({_VALUE})[\])]?\s*[\[(]?(?:{_UNIT})\b(?!\s*=)", re.IGNORECASE)
_TIMING = (
    r"(?:\b|_)(?:(?:run)?time(?![ _]?steps?)|timing|elapsed|took|duration|latency|bandwidth|rate"
    r"|throughput|speed-?up|perf(?:ormance)?"
    r"|[kmgt]?flop(?:s|/s)|[kmgt]b/s|[mun]s|sec(?:ond)?s)(?:\b|_)"
)
_DECIMAL = r"[-+]?(?:\d*\.\d+(?:e[-+]?\d+)?|\d+e[-+]?\d+|inf|nan)"
# The first number behind such a word, or a factor in front of one.
_NAMED_TIME = re.compile(
    rf"{_TIMING}(?:[^\d\n]|(?<=[a-z])\d+)*?(?<![\w.])({_VALUE})"
    rf"|({_VALUE})\s?x\s+(?:speed-?up|faster|slower)",
    re.IGNORECASE,
)
_ERROR = re.compile(
    r"((?:\b|_)(?:error|err|diff|difference|residual|deviation|rmse)\b[^\d\n.+-]{0,20}?)"
    rf"(?<!\w)({_VALUE})(?!\w)",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"(0x[0-9a-f]{9,})")
_ASKS_CARD = re.compile(
    r"GetDevice(Prop|Count)|DeviceGetAttr|[Mm]emGetInfo|(Driver|Runtime)GetVersion|Occupancy"
    r"|get_current_device|cuda\.(detect|gpus)|[dD]evice\(\d?\)\.\w|clGetDeviceInfo|mem_get_info"
)
_OF_CARD = re.compile(
    r"capabilit|\bcap\b|multiprocessor|\bsms?\b|\bsm_|\bcores\b|\bclock|driver|version|\bwarp size"
    r"|\b(total|free|global|constant|shared) (\w+ )?mem\w*( (per|size|on|of)\b[\w ]*)?\s*[:=(]"
    r"|\b[mg]i?b\b(?!/)|\bdevices?\b\W*$"
    r"|\bdevice(s|\(s\))|occupancy|max\w* .*(thread|block|grid)|bus width|cache|major|minor",
    re.IGNORECASE,
)
_SMALL_ERROR = 1e-2
_TOLERANCE = 1e-4  # enough for another order of summing


class Masked(NamedTuple):
    text: str
    lines: int  # that have a mask
    error_bounds: dict[str, float]  # by the words in front of an error that must stay small


class Slack(NamedTuple):
    """The options of `assert_text`."""

    tolerance: float = 0
    absolute: float = 0
    rounded: bool = False

    def __str__(self) -> str:
        return "".join(f", {key}={value}" for key, value in self._asdict().items() if value)


def asks_about_card(code: str) -> bool:
    return bool(_ASKS_CARD.search(code))


def masked(first: str, second: str, *, knows_card: bool) -> Masked:
    """`first` and `second` come from two runs."""
    lines, bounds, is_timing_table = [], dict[str, float](), False
    for line, has_varied in _common_lines(first.split("\n"), second.split("\n")):
        spans = [match.span(1) for match in _ADDRESS.finditer(line)] + _times(line)
        has_number = bool(re.search(r"\d", line))
        if has_varied:
            spans += (match.span() for match in NUMBER.finditer(line) if len(match[0]) < 3)
        if knows_card and _OF_CARD.search(line):
            spans += (match.span() for match in re.finditer(r"\d", line))
        elif is_timing_table and len(NUMBER.findall(line)) > 1:
            spans += (match.span() for match in re.finditer(_DECIMAL, line))
        if not NUMBER.search(line) and (re.search(r"\w", line) or not line.strip()):
            is_timing_table = bool(re.search(_TIMING, line, re.IGNORECASE))
        for error in _ERROR.finditer(line) if has_number else ():
            if abs(size := float(error[2])) < _SMALL_ERROR and not line[: error.end()].endswith(
                ANYTHING
            ):
                bounds[error[1]] = max(bounds.get(error[1], 0), 20 * abs(size), _TOLERANCE)
                spans.append(error.span(2))
        lines.append(ANYTHING if VIRTUAL_DEVICE.name in line else _with_masks(line, spans))
    kept = set(first.split("\n"))
    return Masked("\n".join(lines), sum(line not in kept for line in lines), bounds)


def slack(text: str) -> Slack:
    """In a list of numbers, one that is nearly zero has the error of a typical one."""
    if not (sizes := [abs(float(word)) for word in _decimals(text)]):
        return Slack()
    typical = statistics.median_low([size for size in sizes if size] or [0]) * _is_list(text)
    return Slack(_TOLERANCE, float(f"{typical * _TOLERANCE:.1g}"), rounded=True)


def common_tolerance(text: str) -> float:
    """An absolute one, for a list of numbers that all end at the same digit. 0 for other text."""
    steps = set(map(last_digit, _decimals(text)))
    if len(steps) != 1 or not _is_list(text):
        return 0
    return max(float(f"{1.5 * steps.pop():.2g}"), slack(text).absolute)


def _is_list(text: str) -> bool:
    return len(words := text.split()) >= 8 and all(map(NUMBER.fullmatch, words))


def _decimals(text: str) -> list[str]:
    return [word for word in NUMBER.findall(text) if re.search(r"\.\d|\de", word, re.IGNORECASE)]


def _times(line: str) -> list[tuple[int, int]]:
    spans = [match.span(1) for match in _WITH_UNIT.finditer(line)]
    for match in _NAMED_TIME.finditer(line):
        is_unit = any(0 <= match.start() - end <= 2 for _, end in spans)  # of the number before it
        if not is_unit and re.fullmatch(_DECIMAL, match[1] or match[2], re.IGNORECASE):
            spans.append(match.span(1 if match[1] else 2))
    return spans


def _common_lines(first: list[str], second: list[str]) -> Iterator[tuple[str, bool]]:
    """Each, and whether it varies. Short numbers in such a line may agree by chance."""
    if len(first) != len(second):
        for kind, start, end, *_ in difflib.SequenceMatcher(None, first, second).get_opcodes():
            yield from (
                (line, False) for line in (first[start:end] if kind == "equal" else [ANYTHING])
            )
        return
    for line, other in zip(first, second, strict=True):
        words, others = (_with_masks(each, _times(each)).split() for each in (line, other))
        if words == others:
            yield line, False
        elif len(words) == len(others):
            yield (
                " ".join(a if a == b else ANYTHING for a, b in zip(words, others, strict=True)),
                True,
            )
        else:
            yield ANYTHING, False


def _with_masks(line: str, spans: list[tuple[int, int]]) -> str:
    """A mask takes a whole word."""

    def word(match: re.Match[str]) -> str:
        is_masked = any(start < match.end() and match.start() < end for start, end in spans)
        return ANYTHING if is_masked else match[0]

    return re.sub(r"\S+", word, line) if spans else line
