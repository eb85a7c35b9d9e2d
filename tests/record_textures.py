"""Stores what programs/texture_modes.cu prints on a real GPU. It needs nvcc on the path."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

PROGRAM = Path(__file__).parent / "programs" / "texture_modes.cu"
ANSWERS = Path(__file__).parent / "samples" / "texture-answers.npz"


def parsed(output):
    rows = (line.split() for line in output.splitlines() if not line.startswith("grade:"))
    return {name: np.array(values, np.float32) for name, *values in rows}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["nvcc", "-arch=native", PROGRAM, "-o", f"{folder}/modes"], check=True)
        answers = parsed(subprocess.check_output(f"{folder}/modes", text=True))
    np.savez_compressed(ANSWERS, names=list(answers), values=list(answers.values()))
