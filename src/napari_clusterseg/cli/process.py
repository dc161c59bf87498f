"""Settings for the whole process, which is the command's own. Python users of the package get none of them."""

import ctypes
import gc
import logging
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
KEPT_BYTES, LARGEST_REUSED = 2**28, 2**25


def tune_process() -> None:
    # Imports make objects by the hundred thousand, and looking for cycles among them is a fifth of start-up.
    gc.set_threshold(200_000)
    # It says that it fills missing planes with zeros, where we refuse the file and say why.
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    if platform.libc_ver()[0] == "glibc":
        # Else the arrays of each image go back to the system, and those of the next cost a page fault for every 4 kB.
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, KEPT_BYTES)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, LARGEST_REUSED)
