"""The tensor cores' cases of tests/differential, against NumPy and the formulas of PTX's manual."""

import numpy as np
import pytest

from differential import devices, operands, tiles
from differential.cases import CASES
from grader.vgpu.driver.gpu import VirtualGpu
from grader.worker.lines.locator import StudentFiles
from support import PROGRAMS

pytestmark = pytest.mark.slow

GROUP, IN_GROUP = np.divmod(np.arange(32), 4)


@pytest.fixture(scope="module")
def run():
    gpu = VirtualGpu(StudentFiles(PROGRAMS))

    def run(name):
        """By warp, row and lane."""
        outputs = devices.on_virtual(gpu, CASES[name]())
        assert gpu.findings == []
        counted = sum(cost.tensor_operations or 0 for cost in gpu.trace_with_costs().costs)
        return outputs.reshape(-1, tiles.WARPS, 32).transpose(1, 0, 2).copy(), counted

    return run


@pytest.mark.parametrize("each", tiles.WMMA, ids=tiles.name_of)
def test_wmma_stores_the_product(run, each):
    matrices = []
    for letter, type_, (rows, columns), layout in each.parts:
        cells = tiles.numbers(type_, letter)[:, : rows * columns]
        by_row, by_column = cells.reshape(-1, rows, columns), cells.reshape(-1, columns, rows)
        matrices.append(by_row if layout == "row" else by_column.transpose(0, 2, 1))
    total = matrices[0] @ matrices[1] + matrices[2]
    total = total if each.layouts[2] == "row" else total.transpose(0, 2, 1)
    stored, counted = run(f"wmma-{tiles.name_of(each)}")
    assert stored.tobytes() == tiles.encoded(total, each.sums).tobytes()
    assert counted == tiles.WARPS * each.m * each.n * each.k


def place_of(each, letter, index):
    """The row and the column of each lane's element, as the manual has them."""
    run = 2 if letter == "C" else max(4 // tiles.BYTES[each.factors], 1)
    patch, along = index // run, IN_GROUP * run + index % run
    if letter == "B":
        return along + 4 * run * patch, GROUP
    tall = each.m // 8
    return GROUP + 8 * (patch % tall), along + 4 * run * (patch // tall)


@pytest.mark.parametrize("each", tiles.MMA, ids=tiles.name_of)
def test_mma_gives_each_lane_its_cells(run, each):
    matrices = []
    for letter, type_, size, _ in each.parts:
        halves = [tiles.numbers(type_, letter + half).reshape(tiles.WARPS, 32, -1) for half in "01"]
        held, matrix = np.concatenate(halves, axis=2), np.zeros((tiles.WARPS, *size), int)
        for index in range(size[0] * size[1] // 32):
            matrix[:, *place_of(each, letter, index)] = held[..., index]
        matrices.append(matrix)
    total = matrices[0] @ matrices[1] + matrices[2]
    cells = [total[:, *place_of(each, "C", index)] for index in range(each.m * each.n // 32)]
    registers = run(f"mma-{tiles.name_of(each)}")[0].transpose(0, 2, 1)
    registers = registers if each.sums == "f64" else registers.astype(np.uint32)
    assert registers.tobytes() == tiles.encoded(np.stack(cells, axis=2), each.sums).tobytes()


def test_tf32_keeps_eleven_bits(run):
    (given,) = operands.numbers(operands.table("f32")[0], "f32")
    (rounded,) = operands.numbers(run("tf32")[0].ravel(), "f32")
    unit = 2.0 ** (np.maximum(np.frexp(given)[1], -125) - 11)
    with np.errstate(over="ignore"):
        wanted = np.copysign(np.floor(abs(given) / unit + 0.5) * unit, given).astype(np.float32)
    np.testing.assert_array_equal(rounded, wanted)


def test_ldmatrix_and_stmatrix_move_squares(run):
    given = tiles.numbers("u8", "squares").astype("u1").view("u2").reshape(-1, 32, 16)[..., :8]
    memory, lines, wanted = given.copy(), np.arange(32) * 5 % 32, []
    for count, turn in tiles.SQUARES:
        squares = memory[:, lines].reshape(-1, 4, 8, 8)[:, :count]
        squares = squares.transpose(0, 1, 3, 2) if turn else squares
        wanted.append(squares.reshape(-1, count, 64).copy().view("u4").astype("u8"))
    held = given.reshape(-1, 32, 4, 2).transpose(0, 2, 1, 3).reshape(-1, 4, 8, 8)
    for count, turn in tiles.SQUARES:
        squares = held.transpose(0, 1, 3, 2) if turn else held
        memory[:, lines[: 8 * count]] = squares.reshape(-1, 32, 8)[:, : 8 * count]
        wanted.append(memory.reshape(-1, 2, 128).copy().view("u8"))
    assert (run("ldmatrix")[0] == np.concatenate(wanted, axis=1)).all()
