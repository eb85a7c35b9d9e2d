"""`grader.grade`, in a real IPython kernel."""

import html
import json

import nbformat
import pytest

import grader
from grader.model.errors import UsageError
from native import require_toolchain
from support import ROOT

RIGHT = (ROOT / "reference/assignment1/numba/vector_add.py").read_text()
UNGUARDED = (ROOT / "examples/assignment1/missing_guard/vector_add.py").read_text()
GRADE = "grader.grade('assignment1', device='virtual', seed=7)"


def run_cells(folder, *texts):
    """What each cell showed."""
    nbclient = pytest.importorskip("nbclient")
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(text) for text in texts])
    resources = {"metadata": {"path": str(folder)}}
    client = nbclient.NotebookClient(book, timeout=300, allow_errors=True, resources=resources)
    client.execute()
    return [cell.outputs for cell in book.cells]


@pytest.mark.slow
def test_a_session_of_mistakes_and_mends(tmp_path):
    head, start, tail = RIGHT.partition("def vector_add")
    outputs = run_cells(
        tmp_path,
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); import grader",
        f"%%writefile vector_add.py\n{RIGHT}",
        UNGUARDED,  # later than the file, so this is what counts
        "def vector_add(a, b:",
        GRADE,
        "%%writefile sizes.py\nTHREADS = 128",
        head + "from sizes import THREADS",
        start + tail,
        f"report = {GRADE}\nreport",
        f"%%writefile vector_add.py\n{UNGUARDED}",
        f"print({GRADE}.result.to_json().decode())",
        "grader.grade('assignment1', 'nowhere')",
    )
    (faulty,), (mended,) = outputs[4], outputs[8]
    page = html.unescape(faulty.data["text/html"])
    assert page.startswith('<iframe sandbox=""') and "Mend this first: out-of-bounds" in page
    assert "vector_add.ipynb, cell 3:" in faulty.data["text/plain"]
    assert (
        "Repeat: grader.grade('assignment1', device='virtual', seed=7" in faulty.data["text/plain"]
    )
    assert "80 of 100 points. None lost" in mended.data["text/plain"]
    assert "Worth a look" not in mended.data["text/html"]
    from_file = json.loads("".join(output.text for output in outputs[10]))
    assert (from_file["score"], from_file["findings"][0]["file"]) == (75, "vector_add.py")
    assert (outputs[11][0].ename, "nowhere" in outputs[11][0].evalue) == ("UsageError", True)


@pytest.mark.slow
def test_the_latest_cuda_cell_is_graded(tmp_path):
    require_toolchain("cuda")
    right = (ROOT / "reference/assignment1/cuda/vector_add.cu").read_text()
    setup = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import grader"
    cells = f"%%cuda\n{right}", f"%%cuda\n{right.replace('if (i < n) ', '')}"
    (shown,) = run_cells(tmp_path, setup, *cells, GRADE)[-1]
    assert "out-of-bounds" in shown.data["text/plain"] and "cell 3:" in shown.data["text/plain"]


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        (["assignment9"], {}, "Choose from: assignment1"),
        (["assignment1", print], {}, "To grade your cells, leave it out"),
        (["assignment1"], {"seed": "seven"}, "^Invalid value for '--seed'"),
    ],
)
def test_wrong_usage_says_what_to_change(arguments, options, words):
    with pytest.raises(UsageError, match=words):
        grader.grade(*arguments, **options)
