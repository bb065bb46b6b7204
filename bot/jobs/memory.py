import ctypes
import sys

# Only glibc has it, and only glibc needs it.
_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def return_freed_memory() -> None:
    """Tensors of ever-changing sizes leave holes in the heap, which would stay resident."""
    if _TRIM:
        _TRIM(0)
