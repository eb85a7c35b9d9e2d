"""Mistakes that leave every tested answer right, and right code that looks like them."""

import pytest

from native import require_toolchain
from support import ROOT, errors, graded

pytestmark = pytest.mark.slow

BLOCKS = {
    "numba": "math.ceil(a.size / THREADS)",
    "cupy": "math.ceil(a.size / THREADS)",
    "opencl": "math.ceil(a.size / GROUP)",
    "cuda": "(n + THREADS - 1) / THREADS",
}
RETURN = {
    "numba": ("return device_c.copy_to_host()", "device_c.copy_to_host(c)"),
    "cupy": ("return device_c.get()", "device_c.get(out=c)"),
    "opencl": ("c = np.empty_like(a)", ""),
}


def marked(assignment, language, folder, *edits):
    """The result for that language's reference, with each (old, new) replaced."""
    require_toolchain(language)
    (source,) = (ROOT / "reference" / assignment / language).glob("*.*")
    text = source.read_text()
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (folder / source.name).write_text(text)
    return graded(assignment, folder)


def assert_loses_for(result, code, words):
    (finding,) = errors(result)
    assert finding["code"] == code and words in finding["source"]
    assert result["score"] < 80 and finding["lost"] > 0


@pytest.mark.parametrize("language", BLOCKS)
def test_a_grid_that_is_capped_with_no_stride_loop_loses_points(language, tmp_path):
    capped = (BLOCKS[language], f"min({BLOCKS[language]}, 65535)")
    assert_loses_for(marked("assignment1", language, tmp_path, capped), "unwritten-output", "add")


@pytest.mark.parametrize(
    "edit",
    [
        ("THREADS = 256", "THREADS = 1024"),
        ("    device_a = ", "    sums = [x + y for x, y in zip(a, b)]\n    device_a = "),
    ],
    ids=["in blocks of 1024", "after a slow loop on the host"],
)
def test_a_cap_is_seen_also(edit, tmp_path):
    capped = (BLOCKS["numba"], f"min({BLOCKS['numba']}, 65535)")
    result = marked("assignment1", "numba", tmp_path, capped, edit)
    assert_loses_for(result, "unwritten-output", "add")


def test_a_fixed_grid_that_covers_the_tested_sizes_loses_points(tmp_path):
    fixed = ("(math.ceil(n / BLOCK[0]), math.ceil(n / BLOCK[1]))", "(16, 64)")
    assert_loses_for(marked("assignment4", "numba", tmp_path, fixed), "unwritten-output", "step[")


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("numba", "if i < c.size:", "for i in range(cuda.grid(1), c.size, cuda.gridsize(1)):"),
        ("cuda", "if (i < n)", "for (; i < n; i += gridDim.x * blockDim.x)"),
    ],
)
def test_a_capped_grid_with_a_stride_loop_keeps_them(language, old, new, tmp_path):
    capped = (BLOCKS[language], f"min({BLOCKS[language]}, 1024)")
    result = marked("assignment1", language, tmp_path, capped, (old, new))
    assert (result["score"], errors(result)) == (80, [])


@pytest.mark.parametrize("language", RETURN)
def test_one_cached_array_for_every_answer_loses_points(language, tmp_path):
    old, copy = RETURN[language]
    new = "c = kept.setdefault(a.size, a * 0)" + (f"; {copy}; return c" if copy else "")
    edits = (old, new), ("import math", "import math\nkept = {}")
    result = marked("assignment1", language, tmp_path, *edits)
    assert [finding["code"] for finding in errors(result)] == ["reused-answer"]
    assert result["score"] < 80


CPU_ANSWER = {
    "numba": (
        "return device_c.copy_to_host()",
        "assert (device_c.copy_to_host() == a + b).all()\n    return a + b",
    ),
    "cuda": (
        "check(cudaMemcpy(c, device_c, bytes, cudaMemcpyDeviceToHost));",
        "float *spare = new float[n]; cudaMemcpy(spare, device_c, bytes, cudaMemcpyDefault);\n"
        "for (int i = 0; i < n; i++) if (spare[i] != a[i] + b[i]) abort();\n"
        "for (int i = 0; i < n; i++) c[i] = a[i] + b[i];",
    ),
}


@pytest.mark.parametrize("language", CPU_ANSWER)
def test_the_cpus_answer_does_not_pass_as_the_devices_behind_a_check(language, tmp_path):
    result = marked("assignment1", language, tmp_path, CPU_ANSWER[language])
    (check,) = [check for check in result["checks"] if check["id"] == "test_parallel"]
    assert check["status"] != "passed" and result["score"] < 80


MANAGED_FIELD = {
    "numba": [
        ("old = cuda.to_device(initial)", "old = cuda.managed_array(initial.shape, 'f4')"),
        ("new = cuda.device_array_like(old)", "new = cuda.managed_array(initial.shape, 'f4')"),
        ("new.copy_to_device(old)", "old[:] = new[:] = initial"),
        ("return old.copy_to_host()", "cuda.synchronize(); return old + 0"),
    ],
    "cuda": [("cudaMalloc(", "cudaMallocManaged(")],
}
READ_AT_EACH_STEP = {
    "numba": ("old, new = new, old", "old, new = new, old; cuda.synchronize(); old.max()"),
    "cuda": (
        "std::swap(old, next);",
        "std::swap(old, next); cudaDeviceSynchronize();\n"
        "for (int i = 0; i < n * n; i++) field[i] = old[i] / 2;",
    ),
}


@pytest.mark.parametrize("language", MANAGED_FIELD)
def test_reading_managed_memory_at_each_step_costs_what_a_copy_does(language, tmp_path):
    managed = MANAGED_FIELD[language]
    assert marked("assignment4", language, tmp_path, *managed)["score"] == 80
    read = marked("assignment4", language, tmp_path, *managed, READ_AT_EACH_STEP[language])
    (tmp_path / "copying").mkdir()
    copy = ("old, new = new, old", "old, new = new, old; old.copy_to_host()")
    assert read["score"] == marked("assignment4", "numba", tmp_path / "copying", copy)["score"] < 80


def test_a_sum_that_starts_from_nothing_loses_points(tmp_path):
    result = marked("assignment3", "cuda", tmp_path, ("float total = 0;", "float total;"))
    assert errors(result)[0]["code"] == "uninitialised-read" and result["score"] < 80


FORCES = '''import numpy as np, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
pull = cl.Program(context, """
float4 body(global float *at, global float *mass, int j, int n) {
    return j < n ? (float4)(at[j], at[n + j], at[2 * n + j], mass[j]) : (float4)0;
}
kernel void pull(global float *at, global float *mass, global float *out, int n) {
    local float4 tile[64];
    int i = get_global_id(0);
    float3 own = body(at, mass, i, n).xyz, sum = 0;
    for (int start = 0; start < n; start += 64) {
        tile[get_local_id(0)] = body(at, mass, start + get_local_id(0), n);
        barrier(CLK_LOCAL_MEM_FENCE);
        PRAGMA
        for (int k = 0; k < 64; k++) {
            float4 other = tile[k];
            float3 d = other.xyz - own;
            float inverse = rsqrt(dot(d, d) + 0.01f);
            sum += d * (other.w * inverse * inverse * inverse);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) out[i] = sum.x, out[n + i] = sum.y, out[2 * n + i] = sum.z;
}""").build().pull

def accelerations(position, mass):
    out, n = np.empty_like(position), len(mass)
    given = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for x in (position, mass)]
    answer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, out.nbytes)
    pull(queue, (-(-n // 64) * 64,), (64,), *given, answer, np.int32(n))
    cl.enqueue_copy(queue, out, answer)
    return out
'''


@pytest.mark.parametrize(("pragma", "score"), [("#pragma unroll", 90), ("#pragma unroll 1", 85)])
def test_opencl_earns_the_points_for_unrolling(tmp_path, pragma, score):
    (tmp_path / "forces.py").write_text(FORCES.replace("PRAGMA", pragma))
    assert graded("forces", tmp_path)["score"] == score


def test_a_slow_pow_is_not_told_to_unroll(tmp_path):
    slow = ("inverse * inverse * inverse", "powf(inverse, 3.0f + own.w * 1e-30f)")
    require_toolchain("cuda")
    text = (ROOT / "reference/forces/unrolled/forces.cu").read_text()
    (tmp_path / "forces.cu").write_text(text.replace(*slow))
    (finding,) = errors(graded("forces", tmp_path))
    assert "powf" in finding["source"] and "unrolling will not help" in finding["hint"]
