"""Adding a graph's nodes by hand, and changing them.

Most are made as a captured one is: by the call that would put that work into a stream.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.graphs import Graph, Node
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.array_copies import ArrayCopies
from grader.vgpu.frontends.cudart.calls import Error, Int, Refused, read, store, write
from grader.vgpu.frontends.cudart.copies import Copies
from grader.vgpu.frontends.cudart.graphs import Graphs, require_plain_edges
from grader.vgpu.frontends.cudart.kernels import Kernels
from grader.vgpu.frontends.cudart.pools import Pools
from grader.vgpu.frontends.cudart.streams import Streams

Put = Callable[[int, int], object]  # given its parameters, or their address, and a stream

_ALLOCATION_BYTES = 104  # where that field lies in cudaMemAllocNodeParams; the pointer follows
_UNION = 16  # likewise, in cudaGraphNodeParams and in cudaMemcpyNodeParams
_IF, _WHILE = 0, 1  # cudaGraphConditionalNodeType; the third is a switch
_CONDITIONAL = 13  # cudaGraphNodeType


class GraphNodes:
    """Its `methods` have the runtime's names."""

    def __init__(
        self,
        gpu: VirtualGpu,
        graphs: Graphs,
        kernels: Kernels,
        copies: tuple[Copies, ArrayCopies],
        streams: Streams,
        pools: Pools,
    ) -> None:
        self._gpu, self._graphs, self._kernels, self._pools = gpu, graphs, kernels, pools
        self._copies, solid_copies = copies
        self._captures = gpu.streams.captures
        self._lists: list[ctypes.Array[ctypes.c_uint64]] = []  # of conditional nodes' bodies
        self._puts: dict[str, Put] = {
            "Kernel": self._launch,
            "Memcpy": solid_copies.cudaMemcpy3DAsync,
            "Memset": self._fill,
            "Host": lambda at, stream: streams.cudaLaunchHostFunc(stream, *read("2Q", at)),
            "ChildGraph": self._run_child,
            "Empty": lambda _, stream: gpu.streams.submit(stream, "empty", int),
            "EventWait": lambda event, stream: gpu.streams.submit(
                stream, "wait", lambda number: gpu.streams.wait_for_event(number, event)
            ),
            "EventRecord": lambda event, stream: streams.cudaEventRecordWithFlags(event, stream, 1),
            "MemAlloc": self._allocate,
            "MemFree": pools.cudaFreeAsync,
            "Conditional": self._choose,
        }
        self.methods: dict[str, Callable[..., object]] = {}
        for kind, put in self._puts.items():
            self._define(kind, put)

    def cudaGraphAddMemcpyNode1D(
        self, place: int, graph: int, after: int, n: int, to: int, of: int, nbytes: int, kind: Int
    ) -> None:
        node = self._node(lambda stream: self._copies.cudaMemcpyAsync(to, of, nbytes, kind, stream))
        self._add(place, graph, after, n, node)

    def cudaGraphAddNode(
        self, place: int, graph: int, after: int, data: int, n: int, at: int
    ) -> None:
        require_plain_edges(data, n)
        kinds = dict(zip((*range(8), 10, 11, _CONDITIONAL), self._puts, strict=True))
        if not (kind := kinds.get(read("i", at)[0])):
            raise Unsupported("a graph with external semaphores")
        given = at + _UNION * (1 + (kind == "Memcpy"))
        if kind in ("ChildGraph", "EventWait", "EventRecord", "MemFree"):
            (given,) = read("Q", given)
        self.methods[f"cudaGraphAdd{kind}Node"](place, graph, after, n, given)

    def cudaGraphConditionalHandleCreate(
        self, place: int, graph: int, default: Int, is_assigned: Int
    ) -> None:
        """It is the address of a cell, in which cudaGraphSetConditional stores."""
        cell = self._gpu.memory.allocate_filled(b"", 4)
        if is_assigned:
            self._graphs.graphs[graph].on_start.append(
                lambda: cell.data.view(np.int32).fill(default)
            )
        store(place, cell.address)

    def _define(self, kind: str, put: Put) -> None:
        def add(place: int, graph: int, after: int, n: int, given: int) -> None:
            self._add(place, graph, after, n, self._node(lambda stream: put(given, stream)))

        def change(node: int, given: int) -> None:
            holders = (graph for graph in self._graphs.graphs.values() if node in graph.nodes)
            self._replace(next(holders, Graph()), node, lambda stream: put(given, stream))

        def change_runnable(runnable: int, node: int, given: int) -> None:
            graph = self._graphs.runnables[runnable].graph
            self._replace(graph, node, lambda stream: put(given, stream))

        self.methods[f"cudaGraphAdd{kind}Node"] = add
        self.methods[f"cudaGraph{kind}NodeSetParams"] = change
        self.methods[f"cudaGraphExec{kind}NodeSetParams"] = change_runnable

    def _add(self, place: int, graph: int, after: int, n: int, node: Node) -> None:
        handle = next(self._captures.handles)
        self._graphs.graphs[graph].add(handle, node, read(f"{n}Q", after))
        store(place, handle)

    def _replace(self, graph: Graph, handle: int, put: Callable[[int], object]) -> None:
        graph.own([handle])
        if (node := self._node(put)).kind != graph.nodes[handle].kind:
            raise Refused(Error.InvalidValue, f"That is no {node.kind} node.")
        graph.nodes[handle] = node

    def _node(self, put: Callable[[int], object]) -> Node:
        stream, graph = self._gpu.streams.create(), Graph()
        self._captures.begin(stream, graph, (), is_relaxed=True)
        try:
            put(stream)
        finally:
            del self._captures.by_stream[stream]
            self._gpu.streams.destroy(stream)
        if not graph.nodes:
            raise Refused(Error.InvalidValue, "The node's size is 0.")
        return next(iter(graph.nodes.values()))

    def _launch(self, at: int, stream: int) -> None:
        stub, x, y, z, *block, shared, listed, extra = read("Q7I2Q", at)
        arguments = self._kernels.arguments(stub, listed, extra)
        self._kernels.launch(stub, (x, y, z), tuple(block), arguments, shared, stream)

    def _fill(self, at: int, stream: int) -> None:
        target, pitch, value, size, width, rows = read("2Q2I2Q", at)
        if size not in (1, 2, 4):
            raise Refused(Error.InvalidValue, "The size of an element must be 1, 2 or 4.")
        self._copies.fill_cells(target, value, size, (width, rows, pitch), stream)

    def _allocate(self, at: int, stream: int) -> None:
        (nbytes,) = read("Q", at + _ALLOCATION_BYTES)
        self._pools.cudaMallocAsync(at + _ALLOCATION_BYTES + 8, nbytes, stream)

    def _run_child(self, graph: int, stream: int) -> None:
        self._gpu.streams.submit(
            stream, "graph", self._graphs.runnable(self._graphs.graphs[graph]).run
        )

    def _choose(self, at: int, stream: int) -> None:
        handle, kind, size = read("Q2I", at)
        cell = self._gpu.memory.span(handle, 4).data.view(np.uint32)
        bodies = [Graph() for _ in range(size)]
        self._lists.append(
            listed := (ctypes.c_uint64 * size)(*map(self._graphs.graphs.add, bodies))
        )
        write("Q", at + 16, ctypes.addressof(listed))
        runnable = cache(self._graphs.runnable)  # the bodies are still empty

        def run(number: int) -> None:
            while kind == _WHILE and cell[0]:
                runnable(bodies[0]).run(number)
                self._gpu.streams.mark(number)  # so that an endless loop reaches a limit
            if kind != _WHILE and (chosen := int(not cell[0] if kind == _IF else cell[0])) < size:
                runnable(bodies[chosen]).run(number)

        self._gpu.streams.submit(stream, "conditional", run)
