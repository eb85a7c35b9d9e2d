"""Wrong answers that every assignment's checks should refuse, made from its reference."""

APPLIED = "grade: the answer was made wrong"  # printed once the answer has been made a wrong one
ZEROS, UNCHANGED, LOWERED = "zeros", "the unchanged input", "lowered precision"

# Each is appended to the reference. `right` is the reference's own function.
_TEMPLATE = """

def _made_wrong(right):
    import numpy as np

    def changed(value, change):
        if isinstance(value, (tuple, list)):
            return tuple(changed(item, change) for item in value)
        if isinstance(value, dict) and any(isinstance(v, np.ndarray) for v in value.values()):
            return {{key: changed(item, change) for key, item in value.items()}}
        value = value.copy_to_host() if hasattr(value, "copy_to_host") else value
        if not isinstance(value, (np.ndarray, np.number, float, int)):
            return value
        new = change(np.asarray(value))
        if not np.array_equal(new, value):
            print({applied!r})
        return new if isinstance(value, np.ndarray) else type(value)(new)
{body}
    return wrong


{function} = _made_wrong({function})
"""
_BODIES = {
    ZEROS: """
    def wrong(*arguments):
        return changed(right(*arguments), np.zeros_like)
""",
    UNCHANGED: """
    def wrong(*arguments):
        arrays = [item.copy() for item in arguments if isinstance(item, np.ndarray)]

        def first_alike(answer):
            alike = (a for a in arrays if (a.shape, a.dtype) == (answer.shape, answer.dtype))
            return next(alike, answer)

        return changed(right(*arguments), first_alike)
""",
    LOWERED: """
    def rounded(cells):
        lower = {"float64": np.float32, "float32": np.float16}.get(cells.dtype.name)
        return cells.astype(lower).astype(cells.dtype) if lower and cells.ndim else cells

    def wrong(*arguments):
        return right(*changed(arguments, rounded))
""",
}


def wrong_answers(source: bytes, function: str) -> dict[str, bytes]:
    return {
        name: source + _TEMPLATE.format(applied=APPLIED, body=body, function=function).encode()
        for name, body in _BODIES.items()
    }
