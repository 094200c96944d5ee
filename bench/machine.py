"""What the benchmarks need from the machine: its description, its disk and some isolation."""
from __future__ import annotations

import contextlib
import ctypes
import fcntl
import mmap
import os
import platform
import re
import resource
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

MIB = 1 << 20
BLOCK = 2 * MIB
MADV_COLD = 20
GIB = 1 << 30
DESCRIPTORS_SPARED = 300  # For what a broker or the clients have open beside a crowd.
STALL_S, CALM_S, REST_WAIT_S = 0.01, 5, 60
BEGUN = time.monotonic()
LIBC = ctypes.CDLL(None, use_errno=True)


class Failure(Exception):
    """A measurement could not be made."""


class Skip(Exception):
    """This machine or this build cannot make the measurement."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds, self.end = seconds, time.monotonic() + seconds

    def left_s(self) -> float:
        if (left := self.end - time.monotonic()) <= 0:
            raise Failure(f"it was not done in {self.seconds:g} s")
        return left


def say(text: str) -> None:
    minutes, seconds = divmod(int(time.monotonic() - BEGUN), 60)
    print(f"bench {minutes}:{seconds:02}: {text}", file=sys.stderr, flush=True)


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise Failure(f"{command[0]} failed: {done.stderr.strip()[-2000:]}")
    return done.stdout.strip()


def kib_field(text: str, name: str) -> int:
    """In bytes, from a file laid out like /proc/meminfo."""
    found = re.search(rf"^{name}:\s+(\d+) kB", text, re.M)
    return int(found[1]) * 1024 if found else 0


def describe(folder: Path) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = kib_field(Path("/proc/meminfo").read_text(), "MemTotal")
    file_system = output_of("df", "--output=fstype", folder).split()[-1]
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
        f"{memory / GIB:.0f} GiB of memory, {file_system}, Linux {platform.release().split('-')[0]}"
    )


def sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    LIBC.syncfs(descriptor)
    os.close(descriptor)


def await_rested_disk(folder: Path) -> None:
    """For a while after gigabytes were written or deleted, a disk may stall anyone's syncs. One
    that never stops doing so is measured as it is."""
    sync(folder)
    begun = calm_since = time.monotonic()
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        while (now := time.monotonic()) < min(calm_since + CALM_S, begun + REST_WAIT_S):
            probe.write(bytes(mmap.PAGESIZE))
            os.fdatasync(probe.fileno())
            if time.monotonic() - now > STALL_S:
                calm_since = time.monotonic()
            time.sleep(STALL_S)


def uncache(path: Path) -> None:
    """Drops its clean pages that nobody has mapped."""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def touched_memory(size: int) -> mmap.mmap:
    """A virtual machine may have to get each page from its host at the first touch, at five times
    the usual cost, and within seconds gives back each free block of 2 MiB. So this touches that
    much, and frees all but one page of each block. Until it is closed, the rest are the next pages
    that the page cache takes."""
    size = min(size, kib_field(Path("/proc/meminfo").read_text(), "MemFree") // 2)
    pages = mmap.mmap(-1, (size // BLOCK + 1) * BLOCK, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):  # Only quicker.
        pages.madvise(mmap.MADV_HUGEPAGE)
    pages.madvise(mmap.MADV_DONTFORK)
    # Not zeros, or a split would free the pages that are to stay.
    pages[:: mmap.PAGESIZE] = b"x" * (len(pages) // mmap.PAGESIZE)
    with contextlib.suppress(OSError):  # Or the kernel would fill the blocks again.
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    for start in range(0, len(pages), BLOCK):
        with contextlib.suppress(OSError):  # It splits a huge page, since Linux 5.4.
            pages.madvise(MADV_COLD, start, mmap.PAGESIZE)
        pages.madvise(mmap.MADV_DONTNEED, start + mmap.PAGESIZE, BLOCK - mmap.PAGESIZE)
    return pages


def device_bytes_written(folder: Path) -> int | None:
    """By anyone, journal included. None if the folder is on no one block device."""
    device = folder.stat().st_dev
    counters = Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat")
    return int(counters.read_text().split()[6]) * 512 if counters.exists() else None


def isolate_network() -> bool:
    """Leaves this process and its children only a loopback of their own, if it is allowed to."""
    clone_newnet, set_interface_flags, up = 0x40000000, 0x8914, 1
    if LIBC.unshare(clone_newnet) != 0:
        return False
    with socket.socket() as probe:
        fcntl.ioctl(probe, set_interface_flags, struct.pack("16sH22x", b"lo", up))
    return True


def free_ports(count: int) -> int:
    """The first of that many in a row, below those that the tests and the kernel hand out."""
    for first in range(12000, 20000, count):
        with contextlib.suppress(OSError), contextlib.ExitStack() as probes:
            for port in range(first, first + count):
                probes.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first
    raise Failure("found no free ports on loopback")


def connections_max() -> int:
    """That one process can hold, with its limit on open files raised as far as it is allowed."""
    _, allowed = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, allowed))
    return (allowed - DESCRIPTORS_SPARED) // 200 * 200


def die_with_parent() -> None:
    set_parent_death_signal = 1
    LIBC.prctl(set_parent_death_signal, signal.SIGKILL)


def own_memory_cgroup() -> tuple[Path, str]:
    """Its folder, and the name of the limit in it."""
    groups = Path("/proc/self/cgroup").read_text()
    if found := re.search(r"^\d+:memory:/(.*)", groups, re.M):
        return Path("/sys/fs/cgroup/memory", found[1]), "memory.limit_in_bytes"
    if found := re.search(r"^0::/(.*)", groups, re.M):
        return Path("/sys/fs/cgroup", found[1]), "memory.max"
    raise Skip("there is no memory cgroup")


@contextlib.contextmanager
def memory_limit(size: int) -> Iterator[Path]:
    """A cgroup below this process's own, so that any limit on that one still holds."""
    parent, limit = own_memory_cgroup()
    group = parent / f"gantry-bench-{os.getpid()}"
    with contextlib.ExitStack() as undo:
        try:
            group.mkdir()
            undo.callback(group.rmdir)
            (group / limit).write_text(str(size))
        except OSError as error:
            raise Skip(f"no cgroup with a memory limit can be made ({error.strerror})") from error
        yield group
