"""The cases of tests/differential/waits.py, against NumPy."""

import pytest

from differential import devices, operands, waits
from differential.cases import CASES
from grader.vgpu.driver.gpu import VirtualGpu
from grader.worker.lines.locator import StudentFiles
from programs import in_warps
from support import PROGRAMS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "is_vector_code"), [("copies", False), ("copies", True), ("barriers", False)]
)
def test_each_thread_gets_what_it_has_waited_for(name, is_vector_code, monkeypatch):
    if is_vector_code:
        in_warps.always(monkeypatch.setattr)
    gpu, (a, b, *_) = VirtualGpu(StudentFiles(PROGRAMS)), operands.table("b32")
    rows = zip(waits.FAMILIES[name].items(), devices.on_virtual(gpu, CASES[name]()), strict=True)
    assert [form.text for (form, answer), row in rows if (row != answer(a, b)).any()] == []
    assert gpu.findings == []
