"""OpenMP's target directives and functions. Methods have libgomp's names.

The host's number follows those of the GPUs.
"""

from collections.abc import Sequence

from grader.vgpu.driver.gpu import VirtualGpu
from grader.vgpu.execution.runtime.layout import MAX_THREADS
from grader.vgpu.frontends.cudart.calls import Int, words_at
from grader.vgpu.frontends.cudart.copies import Kind as Way
from grader.vgpu.frontends.cudart.pointers import Host
from grader.vgpu.frontends.cudart.runtime import Runtime
from grader.vgpu.frontends.directives.clauses import clauses_at
from grader.vgpu.frontends.directives.footprints import Cells
from grader.vgpu.frontends.directives.mappings import Mappings
from grader.vgpu.frontends.directives.records import Mapping
from grader.vgpu.frontends.directives.regions import Regions
from grader.vgpu.frontends.directives.tasks import Tasks

_TEAMS, _THREADS = 64, 64  # unless the program chooses
_MOST_BLOCKS = 1024  # further teams run one after another
_NUM_TEAMS, _THREAD_LIMIT, _VALUE_FOLLOWS = 1, 2, 128  # in a launch's list of settings
_EXIT = 2  # among the flags


class OpenMp:
    def __init__(
        self,
        gpu: VirtualGpu,
        runtime: Runtime,
        host: Host,
        mappings: Mappings,
        regions: Regions,
        tasks: Tasks,
    ) -> None:
        self._gpu, self._runtime, self._host = gpu, runtime, host
        self._mappings, self._regions, self._tasks = mappings, regions, tasks
        self._is_gpu = gpu.devices.exists
        # A block's size is fixed before a `parallel` inside asks for its threads.
        asked = regions.spelt(r"\bnum_threads\s*\(\s*(\d+(?=\s*\))|)")
        self._most_asked = max((int(number or MAX_THREADS) for number in asked), default=0)

    def GOMP_target_ext(self, words: Sequence[int]) -> None:
        _, function, *table = words[:6]
        image, kernel = self._regions.find(function)
        settings = _settings(words[9])
        teams = min(settings.get(_NUM_TEAMS) or _TEAMS, _MOST_BLOCKS)
        limit = min(settings.get(_THREAD_LIMIT, 0), MAX_THREADS)
        usual = limit or _THREADS
        threads = limit or min(max(usual, self._most_asked), MAX_THREADS)
        shape = (teams, 1, 1), (threads, 1, 1)
        with self._tasks.running(clauses := clauses_at(*table), *words[6:9]):
            region = self._mappings.enter(clauses, is_region=True, computes=True)
            each = image.stack_bytes(kernel.symbol)
            region.private.append(self._gpu.memory.allocate(teams * threads * each or 1, "device"))
            more = region.private[-1].address, each, usual
            self._regions.launch(function, region, shape, "openmp", more)
            self._mappings.leave(region)

    def GOMP_target_data_ext(
        self, device: Int, length: int, hosts: int, sizes: int, kinds: int
    ) -> None:
        clauses = [] if device < 0 else clauses_at(length, hosts, sizes, kinds)
        with self._tasks.running(clauses):
            self._regions.open.own.append(self._mappings.enter(clauses, is_region=True))

    def GOMP_target_end_data(self) -> None:
        region = self._regions.open.own.pop()
        with self._gpu.locator.pinned(region.where), self._tasks.running():
            self._mappings.leave(region)

    def GOMP_target_update_ext(self, words: Sequence[int]) -> None:
        with self._tasks.running((), *words[5:8]):  # it holds none of the data that it names
            self._mappings.update(clauses_at(*words[1:5]))

    def GOMP_target_enter_exit_data(self, words: Sequence[int]) -> None:
        with self._tasks.running(clauses := clauses_at(*words[1:5]), *words[5:8]):
            if words[5] & _EXIT:
                self._mappings.exit(clauses)
            else:
                self._mappings.enter(clauses, is_region=False)

    def omp_get_num_devices(self) -> int:
        return self._gpu.devices.count

    omp_get_initial_device = omp_get_device_num = omp_get_num_devices

    def omp_target_alloc(self, nbytes: int, device: Int) -> int:
        if not self._is_gpu(device):
            return self._host.allocate(nbytes)
        self._regions.use(device)
        return nbytes and self._gpu.allocate(nbytes, "device").address

    def omp_target_free(self, pointer: int, device: Int) -> None:
        (self._runtime.pointers.free if self._is_gpu(device) else self._host.release)(pointer)

    def omp_target_is_present(self, host: int, device: Int) -> int:
        return bool(not self._is_gpu(device) or not host or self._mappings.holding(host, 1))

    def omp_target_memcpy(
        self, target: int, source: int, nbytes: int, to_offset: int, offset: int, to: Int, side: Int
    ) -> None:
        way = Way(2 * self._is_gpu(side) + self._is_gpu(to))
        target, source = target + to_offset, source + offset
        with self._tasks.running():
            self._runtime.copies.cudaMemcpy(target, source, nbytes, way)
            if footprint := self._mappings.footprint:
                self._note(footprint.written, target, nbytes)
                self._note(footprint.read, source, nbytes)
        if way == Way.DeviceToHost:
            self._mappings.results.fetched()

    def omp_target_associate_ptr(self, host: int, device: int, nbytes: int, offset: int) -> None:
        where = self._gpu.locator.here()
        self._mappings.add(Mapping(host, nbytes, device + offset, where, entries=1 << 60))

    def omp_target_disassociate_ptr(self, host: int) -> None:
        if found := self._mappings.holding(host, 1):
            self._mappings.remove(found)

    def _note(self, cells: Cells, pointer: int, nbytes: int) -> None:
        if nbytes and (place := self._gpu.memory.place(pointer)):
            mapping = self._mappings.by_allocation().get(place.allocation)
            cells.add(mapping.host + place.offset if mapping else place.address, nbytes)


def _settings(address: int) -> dict[int, int]:
    """A number that only the device can work out is left out."""
    words, found = words_at(address), {}
    while word := next(words):
        value = next(words) if word & _VALUE_FOLLOWS else word >> 16
        if value < 1 << 31:
            found[word >> 8 & 0xFF] = value
    return found
