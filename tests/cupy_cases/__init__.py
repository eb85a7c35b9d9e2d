"""The cases on which the CuPy look-alike is compared with the real one, by group."""

import random
import re
from pathlib import Path

FOLDER = Path(__file__).parent
ANSWERS = FOLDER.parent / "samples" / "cupy-14.2.json.gz"

DTYPES = ["?", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "c8"]
UNARY = """abs negative sign sqrt cbrt square exp expm1 exp2 log log2 log10 log1p sin cos tan arctan
sinh tanh arcsinh floor ceil rint trunc isnan isinf isfinite signbit logical_not invert conj fabs
reciprocal deg2rad sum prod mean var max argmax cumsum any sort round linalg.norm fft.fft"""
BINARY = """add subtract multiply divide floor_divide power remainder fmod maximum minimum fmax
hypot arctan2 copysign less equal logical_and bitwise_or left_shift dot outer"""
SCALARS = ["2", "2.5", "True", "np.float32(2)", "np.float64(2)", "np.int64(2)", "s"]
SUBSCRIPTS = ["0", "-1", ":", "1:", ":-1", "::2", "::-1", "None", "[1, 0]", "[5]", "k", "1:1"]
STEPS = [".T", ".ravel()", ".reshape(-1)", ".copy()", ".astype('f8')", ".squeeze()", ".sum(0)"]
_ARRAY = re.compile(r"(?<![\w.'])[abtvwmikpzs](?![\w'])")


def lines(name):
    return [line for line in (FOLDER / name).read_text().splitlines() if not line.startswith("#")]


def with_host_arguments():
    for case in lines("routines.txt"):
        for array in _ARRAY.finditer(case):
            for other in (f"host_{array[0]}", f"host_{array[0]}.tolist()", "(2)"):
                yield case[: array.start()] + other + case[array.end() :]


def blocks(name):
    shared, *cases = "\n".join(lines(name)).split("\n\n")
    return [f"{shared}\n{case}" for case in cases]


def dtypes(rng):
    for name in UNARY.split():
        for dtype in rng.sample(DTYPES, 5):
            yield f"cp.{name}(of('{dtype}'))"
    for name in BINARY.split():
        for _ in range(6):
            yield f"cp.{name}(of('{rng.choice(DTYPES)}'), of('{rng.choice(DTYPES)}'))"
    for _ in range(120):
        operands = [f"of('{rng.choice(DTYPES)}')", rng.choice(SCALARS)]
        rng.shuffle(operands)
        yield f" {rng.choice(['+', '-', '*', '/', '//', '**', '%', '<'])} ".join(operands)


def views(rng):
    def subscript():
        return f"[{', '.join(rng.choices(SUBSCRIPTS, k=rng.randint(1, 3)))}]"

    for _ in range(200):
        steps = (subscript() if rng.random() < 0.6 else rng.choice(STEPS) for _ in range(2))
        yield "t" + "".join(steps)
    for _ in range(60):
        yield f"t{rng.choice(['', '.T'])}{subscript()} {rng.choice(['=', '+='])} 7; t"


def groups():
    return {
        "arrays": lines("arrays.txt"),
        "routines": lines("routines.txt"),
        "host arguments": list(with_host_arguments()),
        "dtypes": [case for seed in (1, 3) for case in dtypes(random.Random(seed))],
        "views": [case for seed in (2, 4) for case in views(random.Random(seed))],
        "kernels": blocks("kernels.txt"),
        "jit": blocks("jit.txt"),
    }


def title(case):
    """The case on one line, without what all the cases of its file share."""
    for name in ("kernels.txt", "jit.txt"):
        case = case.removeprefix("\n".join(lines(name)).partition("\n\n")[0] + "\n")
    return " ".join(case.split())


def known_differences():
    return set(filter(None, lines("differences.txt")))
