"""Points PyOpenCL at the virtual GPU.

Its Python layer stays the real one, with Oclgrind's platform, contexts and compiler below it.
Whatever holds memory or does work is swapped for ours, or refused by name.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NoReturn

from grader.vgpu.driver.gpu import Guard, VirtualGpu
from grader.vgpu.errors import Unsupported
from grader.vgpu.frontends.opencl import hooks
from grader.vgpu.frontends.opencl.driver import driver, entry

_LACKING = {
    "images": """Image Sampler enqueue_fill_image enqueue_map_image _enqueue_read_image
        _enqueue_write_image _enqueue_copy_image _enqueue_copy_image_to_buffer
        _enqueue_copy_buffer_to_image""",
    "shared virtual memory": """SVM SVMAllocation SVMAllocator SVMPool _enqueue_svm_map
        _enqueue_svm_unmap _enqueue_svm_memcpy _enqueue_svm_memfill _enqueue_svm_migrate_mem""",
    "pipes": "Pipe",
    "user events": "UserEvent",
    "programs in SPIR-V": "_create_program_with_il",
    "copies between AMD's cards": "enqueue_copy_buffer_p2p_amd",
}


def install(gpu: VirtualGpu, guard: Guard = lambda function: function) -> None:
    """Once a process. `guard` wraps every way from PyOpenCL into the virtual GPU."""
    device = hooks.open_device(hooks.oclgrind_library())
    if device is None:
        raise Unsupported("OpenCL here: it needs Oclgrind, which exists for x86-64 only")
    # Only now, since these import PyOpenCL.
    from grader.vgpu.frontends.opencl import buffers, programs
    from grader.vgpu.frontends.opencl.device import describe_as_card

    driver.connect(gpu, guard)
    describe_as_card(device)
    for name, part in _parts().items():
        hooks.replace(name, part)
    for feature, names in _LACKING.items():
        for name in names.split():
            if isinstance(hooks.original(name), type):
                hooks.replace_constructor(name, _lacking(feature))
            else:
                hooks.replace(name, _lacking(feature))
    cl = import_module("pyopencl")
    cl.Program._build_and_catch_errors = programs.keep_finding
    vars(cl).update(
        create_program_with_built_in_kernels=_lacking("built-in kernels"),
        link_program=_lacking("programs that are compiled and linked in separate steps"),
        _KERNEL_ARG_CLASSES=(buffers.MemoryObjectHolder, cl.LocalMemory),
    )
    gpu.answer_checks.append(buffers.check_answer)


def _parts() -> dict[str, object]:
    from grader.vgpu.frontends.opencl import (
        buffers,
        kernels,
        launching,
        mapping,
        pools,
        programs,
        queues,
        rectangles,
        transfers,
    )

    same_name: list[Any] = [
        *(queues.CommandQueue, queues.Event, queues.NannyEvent, queues.wait_for_events),
        *(
            buffers.MemoryObjectHolder,
            buffers.Buffer,
            mapping.MemoryMap,
            mapping.enqueue_map_buffer,
        ),
        *(pools.AllocatorBase, pools.DeferredAllocator, pools.ImmediateAllocator),
        *(pools.MemoryPool, pools.PooledBuffer, kernels.Kernel, launching.enqueue_nd_range_kernel),
    ]
    return {part.__name__: part for part in same_name} | {
        "MemoryObject": buffers.MemoryObjectHolder,
        "_Program": programs.BuiltProgram,
        "_enqueue_marker": queues.enqueue_marker,
        "_enqueue_marker_with_wait_list": queues.enqueue_marker,
        "_enqueue_barrier": queues.enqueue_barrier,
        "_enqueue_barrier_with_wait_list": queues.enqueue_barrier,
        "_enqueue_wait_for_events": queues.enqueue_barrier,
        "_enqueue_write_buffer": transfers.write_buffer,
        "_enqueue_read_buffer": transfers.read_buffer,
        "_enqueue_copy_buffer": transfers.copy_buffer,
        "_enqueue_fill_buffer": transfers.fill_buffer,
        "enqueue_migrate_mem_objects": transfers.migrate,
        "_enqueue_write_buffer_rect": rectangles.write_rectangle,
        "_enqueue_read_buffer_rect": rectangles.read_rectangle,
        "_enqueue_copy_buffer_rect": rectangles.copy_rectangle,
    }


def _lacking(feature: str) -> Callable[..., NoReturn]:
    @entry
    def refuse(*arguments: object, **options: object) -> NoReturn:
        raise Unsupported(f"OpenCL's {feature}")

    return refuse
