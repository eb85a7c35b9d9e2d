"""What the virtual GPU says about itself.

The compute capability is high, so that code for any course's card compiles. The card is small,
so that grids sized by it stay quick.
"""

from grader.model.finding import Finding
from grader.model.result import VIRTUAL_DEVICE
from grader.vgpu.errors import Unsupported

NAME = VIRTUAL_DEVICE.name
COMPUTE_CAPABILITY = (9, 0)
NOMINAL_BYTES = 16 << 30
MULTIPROCESSORS = 16

MAX_BLOCK = (1024, 1024, 64)
MAX_GRID = (2**31 - 1, 65535, 65535)
MAX_SHARED_BYTES = 48 << 10
MAX_OPT_IN_SHARED_BYTES = 227 << 10

_THREADS_EACH = 2048
_BLOCKS_EACH = 32
_SHARED_BYTES_EACH = 228 << 10
_MOST_MULTIPROCESSORS = 192  # of any real card

ATTRIBUTES = {
    "MAX_THREADS_PER_BLOCK": 1024,
    "MAX_THREADS_PER_MULTIPROCESSOR": _THREADS_EACH,
    "MAX_BLOCKS_PER_MULTIPROCESSOR": _BLOCKS_EACH,
    "MAX_SHARED_MEMORY_PER_BLOCK": MAX_SHARED_BYTES,
    "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": MAX_OPT_IN_SHARED_BYTES,
    "MAX_SHARED_MEMORY_PER_MULTIPROCESSOR": _SHARED_BYTES_EACH,
    "MAX_REGISTERS_PER_BLOCK": 65536,
    "MAX_REGISTERS_PER_MULTIPROCESSOR": 65536,
    "TOTAL_CONSTANT_MEMORY": 64 << 10,
    "MAX_PITCH": 2**31 - 1,
    "TEXTURE_ALIGNMENT": 512,
    "WARP_SIZE": 32,
    "MULTIPROCESSOR_COUNT": MULTIPROCESSORS,
    "CLOCK_RATE": 1_500_000,
    "MEMORY_CLOCK_RATE": 5_000_000,
    "GLOBAL_MEMORY_BUS_WIDTH": 256,
    "L2_CACHE_SIZE": 4 << 20,
    "SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO": 32,
    "COMPUTE_CAPABILITY_MAJOR": COMPUTE_CAPABILITY[0],
    "COMPUTE_CAPABILITY_MINOR": COMPUTE_CAPABILITY[1],
    "ASYNC_ENGINE_COUNT": 2,
    **{f"MAX_BLOCK_DIM_{axis}": size for axis, size in zip("XYZ", MAX_BLOCK, strict=True)},
    **{f"MAX_GRID_DIM_{axis}": size for axis, size in zip("XYZ", MAX_GRID, strict=True)},
    **dict.fromkeys(("CAN_MAP_HOST_MEMORY", "UNIFIED_ADDRESSING", "MANAGED_MEMORY"), 1),
    **dict.fromkeys(("CONCURRENT_KERNELS", "CONCURRENT_MANAGED_ACCESS", "GPU_OVERLAP"), 1),
    **dict.fromkeys(("COOPERATIVE_LAUNCH", "GLOBAL_L1_CACHE_SUPPORTED"), 1),
    **dict.fromkeys(("PCI_BUS_ID", "PCI_DEVICE_ID", "PCI_DOMAIN_ID", "COMPUTE_MODE"), 0),
    **dict.fromkeys(("KERNEL_EXEC_TIMEOUT", "TCC_DRIVER", "INTEGRATED", "ECC_ENABLED"), 0),
    **dict.fromkeys(("LOCAL_L1_CACHE_SUPPORTED", "STREAM_PRIORITIES_SUPPORTED"), 1),
    **dict.fromkeys(("HOST_REGISTER_SUPPORTED", "READ_ONLY_HOST_REGISTER_SUPPORTED"), 1),
    **dict.fromkeys(("CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM", "MEMORY_POOLS_SUPPORTED"), 1),
    **dict.fromkeys(("PAGEABLE_MEMORY_ACCESS", "RESERVED_SHARED_MEMORY_PER_BLOCK"), 0),
    **dict.fromkeys(("MULTI_GPU_BOARD", "CLUSTER_LAUNCH"), 0),
    **dict.fromkeys(("VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED", "GENERIC_COMPRESSION_SUPPORTED"), 1),
    "COMPUTE_PREEMPTION_SUPPORTED": 1,
    "TEXTURE_PITCH_ALIGNMENT": 32,
    "MAX_PERSISTING_L2_CACHE_SIZE": 3 << 20,
    "MAX_ACCESS_POLICY_WINDOW_SIZE": 128 << 20,
}


def lack_of_device(number: int) -> Finding | None:
    """A program that fails for want of this device may be right on a machine with several."""
    return Unsupported("a program that needs a second GPU").finding if 0 < number < 16 else None


def blocks_per_multiprocessor(threads: int, shared_bytes: int) -> int:
    padded = -(-max(threads, 1) // 32) * 32
    return min(_BLOCKS_EACH, _THREADS_EACH // padded, _SHARED_BYTES_EACH // max(shared_bytes, 1))


def most_resident_blocks(threads: int, shared_bytes: int) -> int:
    """On the largest real card, so that a launch which works on any is not refused."""
    return _MOST_MULTIPROCESSORS * blocks_per_multiprocessor(threads, shared_bytes)
