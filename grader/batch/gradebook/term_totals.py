"""A student's total for the term, with the steps to it. Pure functions."""

from typing import NamedTuple

from grader.batch.gradebook.term_file import TermFile


class Total(NamedTuple):
    percent: float | None  # None if they are excused from everything that counts
    dropped: list[str]
    explanation: str


def total(term: TermFile, percents: dict[str, float]) -> Total:
    """`percents` lacks the assignments that are excused. Their weight goes to the others."""
    parts, dropped = [], []
    for name, group in sorted(term.groups.items()):
        ranked = sorted((percents[each], each) for each in term.members(name) if each in percents)
        cut = min(group.drop_lowest, len(ranked) - 1)
        if kept := sorted(each for _, each in ranked[cut:]):
            dropped += [each for _, each in ranked[:cut]]
            mean = sum(percents[each] for each in kept) / len(kept)
            steps = ", ".join(f"{each} {_shown(percents[each])}%" for each in kept)
            parts.append((group.weight, mean, f"{name} {_shown(mean)}% (the mean of {steps})"))
    for name, each in sorted(term.assignments.items()):
        if each.weight is not None and name in percents:
            parts.append((each.weight, percents[name], f"{name} {_shown(percents[name])}%"))
    if not (weights := sum(weight for weight, _, _ in parts)):
        return Total(None, dropped, "Excused from everything that counts.")
    percent = round(sum(weight * part for weight, part, _ in parts) / weights, 2)
    terms = " + ".join(f"{weight:g}/{weights:g} of {text}" for weight, _, text in parts)
    return Total(percent, dropped, f"{terms} = {percent:g}%.")


def _shown(percent: float) -> str:
    return f"{round(percent, 2):g}"
