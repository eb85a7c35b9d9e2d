"""The Docker sandbox."""

import contextlib
import os
import re
import socket
import threading
import uuid
from typing import IO, Any

from grader.model.errors import GraderFault, UsageError
from grader.sandbox import base, image
from grader.sandbox.base import SCRATCH, STAGE, Exit, Job, Process, Sandbox, confined, environment

LABEL = "grade.worker"

_NOBODY = "65534:65534"
_GRACE_SECONDS = 5
_KILLED = 137
_PODMAN_WITH_GPUS = (5, 4)


class Docker(Sandbox):
    name = "docker"
    inherits_limits = False

    def problem(self) -> str | None:
        try:
            with contextlib.closing(image.connect(timeout=30)) as client:
                is_built = bool(client.images.list(image.tag()))
        except (UsageError, OSError) as error:
            return str(error)
        return None if is_built else "the image is not built; run `grade image`"

    def start(self, job: Job) -> Process:
        return _Container(image.connect(), job)


def podman_version(answer: dict[str, Any]) -> tuple[int, ...] | None:
    """From the engine's answer to `version`. None if it is not Podman."""
    for part in answer.get("Components") or ():
        if part["Name"] == "Podman Engine":
            return tuple(map(int, re.findall(r"\d+", part["Version"])[:2]))
    return None


def _gpu_request(podman: tuple[int, ...] | None) -> Any:
    """Podman accepts any request, and silently drops all but one for a CDI device."""
    from docker.types import DeviceRequest

    # One named card: with no name and no count, the engine attaches nothing and says nothing.
    card = base.first_card()
    if podman is None:
        return DeviceRequest(driver="nvidia", device_ids=[card], capabilities=[["gpu"]])
    if podman < _PODMAN_WITH_GPUS:
        raise GraderFault(
            f"Podman {'.'.join(map(str, podman))} cannot give a container a GPU through its "
            "socket. Use Podman 5.4 or later, or grade with --sandbox bubblewrap."
        )
    return DeviceRequest(driver="cdi", device_ids=[f"nvidia.com/gpu={card}"])


def settings(job: Job, podman: tuple[int, ...] | None = None) -> dict[str, Any]:
    """The arguments of `containers.create`."""
    from docker.types import LogConfig, Mount

    limits = job.limits
    return {
        "image": image.tag(),
        "command": confined(job, "python3", STAGE),
        "environment": environment(job, SCRATCH, [STAGE])
        | {"PATH": "/opt/worker/bin:/usr/local/bin:/usr/bin:/bin"}
        | ({} if job.gpu else {"NVIDIA_VISIBLE_DEVICES": "void"}),
        "device_requests": [_gpu_request(podman)] if job.gpu else [],
        "mounts": [Mount(str(STAGE), str(job.stage), type="bind", read_only=True)],
        "tmpfs": {str(SCRATCH): f"rw,exec,size={limits.disk_mb}m,mode=1777"},
        "shm_size": f"{limits.disk_mb}m",
        "working_dir": str(SCRATCH),
        "user": _NOBODY,
        "read_only": True,
        "network_mode": "none",
        "cap_drop": ["ALL"],
        # SELinux would deny Podman's container the card's device files.
        "security_opt": ["no-new-privileges", *(["label=disable"] if job.gpu and podman else [])],
        "mem_limit": f"{limits.memory_mb}m",
        "memswap_limit": f"{limits.memory_mb}m",
        "pids_limit": limits.processes,
        "init": True,
        "stdin_open": True,
        "log_config": LogConfig(type="none"),
        "labels": {LABEL: ""},
    }


class _Container(Process):
    def __init__(self, client: Any, job: Job) -> None:
        self._api = client.api
        # Named first, so that it can be removed even if Ctrl-C loses the engine's answer.
        self._name = f"grade-{uuid.uuid4().hex}"
        try:
            podman = podman_version(client.version()) if job.gpu else None
            client.containers.create(name=self._name, **settings(job, podman))
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            self._attachment = self._api.attach_socket(self._name, params=streams)
            self._api.start(self._name)
        except BaseException as error:
            self._remove()
            if isinstance(error, OSError):  # as the SDK's API errors are
                reason = getattr(error, "explanation", error)
                raise GraderFault(f"Docker could not start the container: {reason}") from error
            raise
        self._socket = getattr(self._attachment, "_sock", self._attachment)
        self._socket.settimeout(None)
        self.stdin = self._socket.makefile("wb")
        (self.stdout, out), (self.stderr, err) = _pipe(), _pipe()
        threading.Thread(target=self._split_streams, args=(out, err), daemon=True).start()

    def kill(self) -> None:
        with contextlib.suppress(OSError):  # it has ended already
            self._api.kill(self._name)

    def close(self) -> Exit:
        try:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            with contextlib.suppress(OSError):
                self._api.wait(self._name, timeout=_GRACE_SECONDS)
            state = self._api.inspect_container(self._name)["State"]
        except OSError as error:
            raise GraderFault(f"Docker lost the container: {error}") from error
        finally:
            self._remove()
            for stream in (self.stdin, self.stdout, self._attachment, self._api):
                with contextlib.suppress(OSError):
                    stream.close()
        status = _KILLED if state["Running"] else state["ExitCode"]
        return Exit(status, "memory" if state["OOMKilled"] else "")

    def _remove(self) -> None:
        with contextlib.suppress(OSError):
            self._api.remove_container(self._name, force=True)

    def _split_streams(self, out: IO[bytes], err: IO[bytes]) -> None:
        from docker.utils.socket import STDOUT, frames_iter

        with contextlib.suppress(OSError, ValueError), out, err:
            for stream, data in frames_iter(self._attachment, tty=False):
                target = out if stream == STDOUT else err
                target.write(data)
                target.flush()


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    reader, writer = os.pipe()
    return os.fdopen(reader, "rb"), os.fdopen(writer, "wb")
