"""What `grade run` forecasts. Each kernel has one cause, at the line with its name."""

import json

import pytest

from support import run_grade

SCRIPT = '''import cupy as cp
module = cp.RawModule(code=r"""
#define KERNEL(name) extern "C" __global__ void name(float *x, float *y, int n)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL(good) { y[I] = 2 * x[I]; }
KERNEL(uncoalesced) {
    y[I % 512 * 512 + I / 512] = x[I];  // uncoalesced
}
KERNEL(no_reuse) {
    float sum = 0;
    for (int j = 0; j < 64; j++) sum += x[I % 512 + 512 * j] * x[I / 16 % 64 * 64 + j];  // no-reuse
    y[I] = sum;
}
KERNEL(bank_conflicts) {
    __shared__ float tile[8192];
    tile[32 * threadIdx.x] = x[I];
    __syncthreads();
    float sum = 0;
    for (int j = 0; j < 16; j++) sum += tile[32 * (threadIdx.x ^ j)];  // bank-conflicts
    y[I] = sum;
}
KERNEL(divergence) {
    float v = x[I];
    if (I % 32 == 0)
        for (int j = 0; j < n / 512; j++) v = v * v + 1;  // divergence
    y[I] = v;
}
KERNEL(float64) {
    float v = x[I];
    for (int j = 0; j < 32; j++) v = v * 0.3 + 0.1;  // float64
    y[I] = v;
}
KERNEL(slow_maths) {
    float v = x[I];
    for (int j = 0; j < 4; j++) v = powf(v, 1.5f);  // slow-maths
    y[I] = v;
}
KERNEL(sines) {
    float angle = 1e6f * x[I], sine = sinf(angle);
    y[I] = sine + cosf(angle);
}
KERNEL(atomics) {
    atomicAdd(y, x[I]);  // atomics
}
KERNEL(local_arrays) {
    float own[64] = {};
    for (int j = 0; j < 64; j++) own[(I * 7 + j * n / 3) % 64] += j;  // local-arrays
    y[I] = own[I % 64];
}
KERNEL(big_blocks) {
    __shared__ float tile[12000];
    tile[threadIdx.x] = x[I];
    y[I] = tile[threadIdx.x];
}
KERNEL(few_threads) { for (int i = I; i < n; i += gridDim.x * blockDim.x) y[i] = x[i]; }
KERNEL(small_blocks) { y[I] = x[I]; }
KERNEL(narrow_blocks) {
    int cell = (I / 512 * 4 + threadIdx.y) * 512 + I % 512;
    y[cell] = x[cell];
}
KERNEL(many_launches) { y[I] = x[I]; }
KERNEL(bus) {
    y[I] = x[I];  // bus
}
""")
n = 1 << 18
x, y = cp.ones(n, cp.float32), cp.zeros(n, cp.float32)
def launch(name, blocks=n // 256, threads=256, x=x):
    return lambda: module.get_function(name)((blocks,), (threads,), (x, y, cp.int32(n)))
for name in ("uncoalesced", "no_reuse", "bank_conflicts", "divergence", "float64", "slow_maths"):
    launch(name)()
import cupyx
launch("atomics")()
launch("local_arrays", blocks=256)()
mapped = cupyx.zeros_pinned(n, cp.float32)
launch("bus", x=mapped.ctypes.data)()
launch("big_blocks", n // 64, 64)()
launch("few_threads", 2)()
launch("small_blocks", n // 8, 8)()
'''
TIMED = """
start, end = cp.cuda.Event(), cp.cuda.Event()
launch("good")()
start.record()
for _ in range(100):
    launch("many_launches", 4)()
end.record()
end.synchronize()
print(cp.cuda.get_elapsed_time(start, end))
start.record()
launch("atomics")()
end.record()
end.synchronize()
print(cp.cuda.get_elapsed_time(start, end))
"""
AT_THE_LAUNCH = ["big-blocks", "few-threads", "small-blocks"]
IN_THE_KERNEL = ["uncoalesced", "no-reuse", "bank-conflicts", "divergence", "float64"]
IN_THE_KERNEL += ["slow-maths", "atomics", "local-arrays", "bus"]

pytestmark = pytest.mark.slow


def run(folder, text, *options):
    (folder / "script.py").write_text(text)
    finished = run_grade("run", "--format=json", *options, folder / "script.py")
    result = json.loads(finished.stdout)
    assert result["outcome"] == "clean", result["findings"]
    return result, finished.stderr


def test_each_cause_is_named_at_its_line(tmp_path):
    result, _ = run(tmp_path, SCRIPT, "--card=rtx3060")
    assert (result["forecast"]["card"], result["forecast"]["is_checked"]) == ("rtx3060", False)
    rows = {row["kernel"]: row for row in result["forecast"]["profile"]["kernels"]}
    for cause in IN_THE_KERNEL + AT_THE_LAUNCH:
        row = rows[cause.replace("-", "_")]
        most = max(row["savings"], key=lambda saving: saving["ms"])
        line = SCRIPT.splitlines()[most["where"][1] - 1]
        assert most["cause"] == cause and most["ms"] > 0.1 * row["ms"], row
        assert line.endswith(f"// {cause}" if cause in IN_THE_KERNEL else "cp.int32(n)))")
        assert sum(line["ms"] for line in row["lines"]) == pytest.approx(row["ms"], rel=0.02)
    gains = [finding["gain"] for finding in result["findings"] if "gain" in finding]
    assert gains and gains == sorted(gains, reverse=True) and min(gains) >= 1.1


def test_short_rows_of_a_small_block_are_not_called_uncoalesced(tmp_path):
    launch = 'module.get_function("narrow_blocks")((n // 16,), (4, 4), (x, y, cp.int32(n)))'
    result, _ = run(tmp_path, SCRIPT.partition("for name in")[0] + launch)
    (row,) = (row for row in result["forecast"]["profile"]["kernels"] if "narrow" in row["kernel"])
    causes = {saving["cause"] for saving in row["savings"]}
    assert "small-blocks" in causes and "uncoalesced" not in causes


def test_the_local_array_inside_a_sine_is_not_called_the_students(tmp_path):
    result, _ = run(tmp_path, SCRIPT.partition("for name in")[0] + 'launch("sines")()')
    (row,) = (row for row in result["forecast"]["profile"]["kernels"] if row["kernel"] == "sines")
    causes = {saving["cause"] for saving in row["savings"]}
    assert "slow-maths" in causes and "local-arrays" not in causes


def test_event_timers_read_the_forecast_on_any_number_of_cores(tmp_path):
    text = SCRIPT.partition("for name in")[0] + TIMED
    (result, printed), (other, _) = (run(tmp_path, text, f"--cores={n}") for n in (1, 2))
    assert result["forecast"] == other["forecast"]
    launches = {row["kernel"]: row for row in result["launches"]}
    many, atomics = (float(line) for line in printed.split("\n") if line[:1].isdigit())
    assert launches["atomics"]["bound"] == "atomics"
    # An H100 takes 1.75 ns for each atomic on one float.
    assert launches["atomics"]["forecast_ms"] == pytest.approx(1.75e-6 * 2**18, rel=0.1)
    assert atomics == pytest.approx(launches["atomics"]["forecast_ms"], rel=0.05)
    assert 100 * launches["many_launches"]["forecast_ms"] <= many < 1
    (good,) = (row for row in result["forecast"]["profile"]["kernels"] if row["kernel"] == "good")
    assert all(saving["ms"] < 0.1 * good["ms"] for saving in good["savings"])
    assert "many-launches" in [cause["cause"] for cause in result["forecast"]["causes"]]
