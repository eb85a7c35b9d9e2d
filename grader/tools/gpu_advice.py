"""What to do when a real GPU runs no test kernel. That depends on the card and its driver."""

from grader.sandbox import cuda12

# The oldest compute capability that each version of CUDA compiles for.
_OLDEST_FOR_12, _OLDEST_FOR_13 = (5, 0), (7, 5)
_CONTAINERS = ("docker", "apptainer")
_FOR_CUDA_13 = {
    "docker": "Docker needs NVIDIA's container toolkit. So does Podman, from version 5.4, with "
    "the list of cards that `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml` writes.",
    "apptainer": "`apptainer exec --nv` must be able to run nvidia-smi.",
}


def advice(capability: tuple[int, int], driver_cuda: int, sandbox: str) -> str:
    card = "This card, of compute capability {}.{},".format(*capability)
    if capability < _OLDEST_FOR_12:
        return f"{card} is too old for grade's compilers, so speed points stay unmeasured."
    if capability < _OLDEST_FOR_13:
        remedy = f"{card} is too old for CUDA 13, whatever the driver. "
        if driver_cuda < 12:
            remedy += "It needs a driver from 525 to 580. "
        remedy += _through_cuda_12(sandbox)
    elif driver_cuda < 13:
        remedy = f"The driver is for CUDA {driver_cuda}. Update it to 580 or later."
        if driver_cuda == 12:
            remedy += f" Or keep it, and use CUDA 12. {_through_cuda_12(sandbox)}"
    elif cuda12.installed() and sandbox not in _CONTAINERS:
        remedy = (
            f"This card needs no CUDA 12. Delete {cuda12.folder()}, and use the extra `cuda13`."
        )
    else:
        remedy = _FOR_CUDA_13.get(sandbox, "Speed needs the extra `cuda13`.")
    return f"{remedy} Speed points stay unmeasured meanwhile."


def _through_cuda_12(sandbox: str) -> str:
    if problem := cuda12.problem():
        return problem
    steps = [] if cuda12.installed() else ["run `grade cuda12`"]
    steps += ["grade with --sandbox bubblewrap"] if sandbox in _CONTAINERS else []
    if not steps:
        return "CUDA 12's libraries are installed, but do not work with this card and driver."
    return f"For CUDA 12's libraries, {' and '.join(steps)}."
