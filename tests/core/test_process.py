"""The package is a guest in its user's process."""

import subprocess
import sys

# Libraries may set things as they load, which is not ours to prevent. So they are loaded first.
PROGRAM = """
import gc, logging, os, random, signal, sys, warnings
import numba, numpy as np, pydantic, scipy.linalg, scipy.ndimage, scipy.sparse, scipy.special, threadpoolctl

numba.njit(lambda: 0)()

def state():
    return {
        "environment": dict(os.environ),
        "threads": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "warnings": list(warnings.filters),
        "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist()),
        "random": random.getstate(),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "interpreter": (sys.getswitchinterval(), sys.excepthook, signal.getsignal(signal.SIGINT), os.getcwd()),
    }

def check(when):
    changed = {name: (before[name], now) for name, now in state().items() if now != before[name]}
    assert not changed, (when, changed)

threadpoolctl.threadpool_limits(2)
before = state()
import napari_clusterseg as cs
names = [getattr(cs, name) for name in cs.__all__]
check("after importing")
image = np.random.default_rng(0).normal(0, 5, (80, 80, 3)) + 90 * (np.indices((80, 80, 3))[0] // 30)
for method in (cs.IncompleteKMeans(), cs.SpectralAffinity()):
    cs.segment(image, method)
    check(method)
"""


def test_importing_and_segmenting_leave_the_process_as_it_was():
    outcome = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=False)
    assert outcome.returncode == 0, outcome.stderr
