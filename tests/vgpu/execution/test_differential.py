"""The virtual GPU gives the bits that an H100 gave."""

import pytest

from differential import devices, tiles
from differential.cases import CASES, differences, opcodes
from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.execution.lowering import cooperation
from grader.vgpu.execution.lowering.emitter import LOWERINGS
from grader.vgpu.execution.ptx.syntax import EXPANDED_OPCODES, SYSTEM_OPCODES
from grader.worker.lines.locator import StudentFiles
from programs import in_warps
from support import PROGRAMS, require_gpu

EVERYDAY_SEEDS = 4
IN_TEXTURE_MODES = ("tex", "suld", "sust")  # see test_texture_modes.py


def is_slow(name):
    family, _, number = name.partition("-")
    return name in tiles.KERNELS or (family == "generated" and int(number) >= EVERYDAY_SEEDS)


@pytest.fixture(scope="module")
def gpu():
    return VirtualGpu(StudentFiles(PROGRAMS))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * is_slow(name)) for name in CASES]
)
def test_the_virtual_gpu_gives_the_recorded_bits(gpu, name):
    if not devices.is_recorded(name):
        pytest.skip("No GPU's answer has been recorded, so only NumPy's is compared, elsewhere.")
    case = CASES[name]()
    found = list(differences(case, devices.on_virtual(gpu, case), devices.recorded(name, case)))
    assert not found, "\n".join(found)
    assert gpu.findings == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CASES if not is_slow(name)])
def test_vector_code_gives_them_too(gpu, name, monkeypatch):
    in_warps.always(monkeypatch.setattr)
    test_the_virtual_gpu_gives_the_recorded_bits(gpu, name)


@pytest.mark.gpu
@pytest.mark.parametrize("name", CASES)
def test_hardware_gives_the_recorded_bits(name):
    require_gpu()
    case = CASES[name]()
    assert list(differences(case, devices.on_hardware(case), devices.recorded(name, case))) == []


def test_every_instruction_has_a_case():
    supported = {opcode for opcode, _ in LOWERINGS} | set(cooperation.OPCODES)
    own = {*SYSTEM_OPCODES, *EXPANDED_OPCODES, "stray_index"}
    assert supported - own - set(IN_TEXTURE_MODES) <= opcodes()
