"""The cases of tests/differential/waits.py, against NumPy."""

import pytest

from differential import devices, operands, waits
from differential.cases import CASES
from grader.vgpu.driver.gpu import VirtualGpu
from grader.worker.lines.locator import StudentFiles
from support import PROGRAMS


@pytest.mark.slow
def test_each_thread_gets_what_it_has_waited_for():
    gpu, (a, b, *_) = VirtualGpu(StudentFiles(PROGRAMS)), operands.table("b32")
    rows = zip(waits.FORMS.items(), devices.on_virtual(gpu, CASES["waits"]()), strict=True)
    assert [form.text for (form, answer), row in rows if (row != answer(a, b)).any()] == []
    assert gpu.findings == []
