import ast

from grader.worker.loading.pruning import needed

SCRIPT = """
import numpy as np
from tools import shape as form
SIZE = 4
table = {}
table['tile'] = SIZE * 2
a = np.ones(8192)
def kernel(a): return table['tile']
def solve(a): return kernel(a), np.pi, form
def unused(): return a
kernel[1, 1](a)
np.save('a', a)
for _ in range(10): solve(a)
def setup(): global SIZE; SIZE = 8
setup()
"""


def test_only_what_the_function_needs_is_kept():
    wanted = {"solve"}
    kept = needed(ast.parse(SCRIPT).body, wanted, is_gentle=False)
    assert [statement.lineno for statement in kept] == [2, 3, 4, 5, 6, 8, 9, 14, 15]
    assert {"shape", "pi"} <= wanted


SWEEP = """
def solve(): return TILE, best
try:
    for TILE in (8, 16, 32):
        seconds = benchmark(TILE)
        if TILE == 16:
            print(seconds)
            break
    plot()
except KeyError:
    best = 0
else:
    best = 1
while True:
    benchmark(1)
"""


def test_of_a_loop_only_what_is_needed_is_kept():
    names = {}
    kept = needed(ast.parse(SWEEP).body, {"solve"}, is_gentle=False)
    exec(compile(ast.Module(list(kept.values()), []), "sweep", "exec"), names)
    assert names["solve"]() == (16, 1)


SET_UP = """
class Config: pass
Config.threads = 256
TABLE, CELLS = {}, [0]
def fill(cells): cells[0] = 1
def choose(): global SIZE; SIZE = 8
def setup(): TABLE['tile'] = 2; choose()
fill(CELLS)
setup()
def solve(): return Config.threads, CELLS, TABLE, SIZE
data = [0] * 10**12
print(solve(), data)
"""


def test_gentle_pruning_keeps_whatever_sets_things_up():
    names = {}
    kept = needed(ast.parse(SET_UP).body, {"solve"}, is_gentle=True)
    exec(compile(ast.Module(list(kept.values()), []), "set-up", "exec"), names)
    assert names["solve"]() == (256, [1], {"tile": 2}, 8)
