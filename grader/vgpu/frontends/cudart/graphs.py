"""Graphs as wholes: capturing, instantiating, updating and launching them."""

import ctypes

from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.driver.graphs import Graph, Runnable
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.cudart.calls import Error, Handles, Int, Refused, read, store, write

_RELAXED = 2  # cudaStreamCaptureMode
_FREES_ON_LAUNCH, _USES_PRIORITIES = 1, 8  # flags that change nothing here
_TOPOLOGY_CHANGED, _TYPE_CHANGED = 2, 3  # cudaGraphExecUpdateResult


class Graphs:
    """Methods whose names begin with cuda are the runtime's."""

    def __init__(self, gpu: VirtualGpu) -> None:
        self._gpu = gpu
        self._streams, self._captures = gpu.streams, gpu.streams.captures
        self.graphs = Handles[Graph]("graph", self._captures.handles)
        self.runnables = Handles[Runnable]("instantiated graph", self._captures.handles)
        self._shown: list[ctypes.Array[ctypes.c_uint64]] = []  # lists that the program may read

    def runnable(self, graph: Graph) -> Runnable:
        return Runnable(graph, self._gpu.timeline, self._gpu.locator)

    def cudaGraphCreate(self, place: int) -> None:
        store(place, self.graphs.add(Graph()))

    def cudaGraphClone(self, place: int, graph: int) -> None:
        store(
            place, self.graphs.add(self.graphs[graph].copy(lambda _: next(self._captures.handles)))
        )

    def cudaGraphDestroy(self, graph: int) -> None:
        self.graphs.remove(graph)

    def cudaGraphGetNodes(self, graph: int, listed: int, length_place: int) -> None:
        _give(list(self.graphs[graph].nodes), listed, length_place)

    def cudaGraphGetRootNodes(self, graph: int, listed: int, length_place: int) -> None:
        roots = [node for node, others in self.graphs[graph].after.items() if not others]
        _give(roots, listed, length_place)

    def cudaGraphAddDependencies(self, graph: int, of: int, to: int, data: int, n: int) -> None:
        require_plain_edges(data, n)
        found = self.graphs[graph]
        for first, second in zip(read(f"{n}Q", of), read(f"{n}Q", to), strict=True):
            found.own([first, second])
            found.after[second].append(first)

    def cudaGraphInstantiate(self, place: int, graph: int, flags: int) -> None:
        if flags & ~(_FREES_ON_LAUNCH | _USES_PRIORITIES):
            raise Unsupported("a graph that is launched from a kernel")
        store(place, self.runnables.add(self.runnable(self.graphs[graph])))

    cudaGraphInstantiateWithFlags = cudaGraphInstantiate

    def cudaGraphExecDestroy(self, runnable: int) -> None:
        self.runnables.remove(runnable)

    def cudaGraphUpload(self, runnable: int) -> None:
        self.runnables[runnable]

    def cudaGraphLaunch(self, runnable: int, stream: int) -> None:
        self.runnables[runnable].run(self._streams.number(stream))

    def cudaGraphExecUpdate(self, runnable: int, graph: int, result_place: int) -> int:
        """Programs try this first, and instantiate afresh if it fails. So that is no finding."""
        old, new, result = self.runnables[runnable].graph, self.graphs[graph], 0
        if old.shape != new.shape:
            result = _TOPOLOGY_CHANGED
        elif [n.kind for n in old.nodes.values()] != [n.kind for n in new.nodes.values()]:
            result = _TYPE_CHANGED
        else:
            old.nodes = dict(zip(old.nodes, new.nodes.values(), strict=True))
            old.on_start = list(new.on_start)
        write("i2Q", result_place, result, 0, 0)
        return Error.GraphExecUpdateFailure if result else Error.Success

    def cudaStreamBeginCapture(self, stream: int, mode: Int) -> None:
        self.cudaStreamBeginCaptureToGraph(stream, self.graphs.add(Graph()), 0, 0, 0, mode)

    def cudaStreamBeginCaptureToGraph(
        self, stream: int, graph: int, after: int, data: int, n: int, mode: Int
    ) -> None:
        require_plain_edges(data, n)
        number, nodes = self._streams.known(stream), read(f"{n}Q", after)
        self._captures.begin(number, self.graphs[graph], nodes, is_relaxed=mode == _RELAXED)

    def cudaStreamEndCapture(self, stream: int, place: int) -> None:
        handle = 0
        try:
            handle = self.graphs.handle_of(self._captures.end(self._streams.known(stream)))
        finally:
            if place:
                store(place, handle)

    def cudaStreamIsCapturing(self, stream: int, place: int) -> None:
        capture = self._captures.by_stream.get(self._streams.known(stream))
        store(place, 1 + capture.is_broken if capture else 0, ctypes.c_int)

    def cudaStreamGetCaptureInfo(
        self, stream: int, status: int, name: int, graph: int, after: int, data: int, length: int
    ) -> None:
        self.cudaStreamIsCapturing(stream, status)
        if capture := self._captures.by_stream.get(number := self._streams.known(stream)):
            ends, handle = capture.ends[number], self.graphs.handle_of(capture.graph)
            self._shown.append(listed := (ctypes.c_uint64 * (2 * len(ends)))(*ends))
            start = ctypes.addressof(listed)
            values = (handle, handle, start, start + 8 * len(ends), len(ends))
            for place, value in zip((name, graph, after, data, length), values, strict=True):
                if place:
                    store(place, value)

    def cudaStreamUpdateCaptureDependencies(
        self, stream: int, after: int, data: int, n: int, replaces: Int
    ) -> None:
        require_plain_edges(data, n)
        if not (capture := self._captures.by_stream.get(number := self._streams.known(stream))):
            raise Refused(Error.IllegalState, "That stream is not being captured.")
        kept = [] if replaces else capture.ends[number]
        capture.ends[number] = capture.graph.own([*kept, *read(f"{n}Q", after)])


def require_plain_edges(data: int, length: int) -> None:
    if data and any(read(f"{length}Q", data)):
        raise Unsupported("a graph with programmatic edges")


def _give(nodes: list[int], listed: int, length_place: int) -> None:
    if listed:
        (room,) = read("Q", length_place)
        nodes = nodes[:room]
        write(f"{room}Q", listed, *nodes, *[0] * (room - len(nodes)))
    store(length_place, len(nodes))
