"""This process's resident memory in bytes, on Linux."""

from pathlib import Path


def resident() -> int:
    return _status("VmRSS")


def peak_resident() -> int:
    """Unlike `ru_maxrss`, it doesn't start from the parent's."""
    return _status("VmHWM")


def _status(name: str) -> int:
    lines = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(lines[name].split()[0])
