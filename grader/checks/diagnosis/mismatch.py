"""The two ways in which an answer can be wrong: in its values, or in its form."""

from collections.abc import Iterable

from grader.checks.diagnosis.difference import Difference
from grader.checks.diagnosis.known_mistakes import KnownMistake
from grader.checks.outcomes import Failure
from grader.model import poison
from grader.model.causes import Symptom
from grader.model.codes import Code
from grader.model.finding import Finding


class Mismatch(Failure):
    """Wrong numbers. They are diagnosed at the end, together with those of the other cases."""

    def __init__(self, difference: Difference, known: Iterable[KnownMistake]) -> None:
        message = f"The answer {difference.summary}"
        hint = "Work this cell out by hand, and follow the thread that writes it."
        code = Code.WRONG_RESULT
        if not difference.actual[difference.wrong].any():
            code, hint = Code.UNWRITTEN_OUTPUT, "The wrong cells are 0. Does the grid cover them?"
        super().__init__(Finding(code=code, message=message, hint=hint))
        self.difference = difference
        self.known = known

    @property
    def symptom(self) -> Symptom:
        values = self.difference.actual[self.difference.wrong]
        # Integers wrap, so there a stray load leaves no sure mark.
        is_wild = values.dtype.kind != "f" or poison.is_wild(values) or not values.any()
        return Symptom.WILD_VALUES if is_wild else Symptom.WRONG_VALUES


class WrongForm(Failure):
    """What was returned is not the kind of thing that was asked for."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(Finding(code=Code.WRONG_RESULT, message=message, hint=hint))
