"""A kernel's loops, and an order of its code in which lanes that have parted meet again."""

from bisect import bisect_right
from collections import defaultdict
from itertools import pairwise

from grader.vgpu.execution.ptx.syntax import Function, Instruction, Label


def successors(kernel: Function) -> list[list[int]]:
    """By position in the body, the positions that can come next. One past the end is the exit."""
    labels = {item.name: n for n, item in enumerate(kernel.body) if isinstance(item, Label)}
    following = []
    for position, item in enumerate(kernel.body):
        onward = [position + 1]
        if isinstance(item, Instruction):
            if item.opcode in ("bra", "exit", "trap") and not item.guard:
                onward = []
            if item.opcode in ("bra", "descend", "ascend"):
                onward += [labels[name] for name in item.read if name in labels]
        following.append(onward)
    return following


class Flow:
    def __init__(self, kernel: Function) -> None:
        following = successors(kernel)
        forks = ([n + 1, *after] for n, after in enumerate(following) if after != [n + 1])
        self._starts = sorted({0, len(following)}.union(*forks))
        ends = dict(pairwise(self._starts))
        edges = {start: following[end - 1] for start, end in ends.items()}
        edges[len(following)] = []
        order = {block: n for n, block in enumerate(_reverse_postorder(edges))}
        self._loops = _enclosing_loops(edges, order)
        nesting = {block: [order[b] for b in (*self._loops[block], block)] for block in order}
        self._ranks: dict[int, int] = {}
        self._loop_ends: dict[int, int] = {}
        rank = 0
        for block in sorted(order, key=nesting.__getitem__):
            self._ranks[block] = rank
            rank += ends.get(block, block) - block + 1
            self._loop_ends |= dict.fromkeys(self._loops[block], rank - 1)

    def loops(self, position: int) -> tuple[int, ...]:
        """Where the loops around a position start, from the outermost in."""
        return self._loops[self._block(position)]

    def is_loop_test(self, position: int, target: int) -> bool:
        """Whether one way from this branch leaves its loop."""
        inner = self.loops(position)[-1:]
        return any(not set(inner) <= set(self.loops(way)) for way in (position + 1, target))

    def rank(self, position: int) -> int:
        """Rises along every path but a loop's way back. A loop's ranks are side by side."""
        block = self._block(position)
        return self._ranks.get(block, 0) + position - block

    def rank_of_step(self, source: int, target: int) -> int:
        """The rank of a lane on its way between two positions: a new turn comes after the old."""
        shared = [loop for loop in self.loops(source) if loop in self.loops(target)]
        if shared and self.rank(target) <= self.rank(source):
            return self._loop_ends[shared[-1]]
        return self.rank(target)

    def _block(self, position: int) -> int:
        return self._starts[bisect_right(self._starts, position) - 1]


def _reverse_postorder(edges: dict[int, list[int]]) -> list[int]:
    finished, seen, stack = [], {0}, [(0, reversed(edges[0]))]
    while stack:
        block, onward = stack[-1]
        target = next((target for target in onward if target not in seen), None)
        if target is None:
            finished.append(block)
            stack.pop()
        else:
            seen.add(target)
            stack.append((target, reversed(edges[target])))
    return finished[::-1]


def _enclosing_loops(
    edges: dict[int, list[int]], order: dict[int, int]
) -> defaultdict[int, tuple[int, ...]]:
    sources = defaultdict(list)
    for block in order:
        for target in edges[block]:
            sources[target].append(block)
    loops: defaultdict[int, tuple[int, ...]] = defaultdict(tuple)
    for header in order:
        frontier = [block for block in sources[header] if order[block] >= order[header]]
        body = {header} if frontier else set()
        while frontier:
            block = frontier.pop()
            if block not in body and order[block] > order[header]:
                body.add(block)
                frontier += sources[block]
        for block in body:
            loops[block] += (header,)
    return loops
