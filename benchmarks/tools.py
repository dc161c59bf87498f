"""Inputs, clocks and tables that the benchmarks share. No default was tuned on these inputs."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage import data

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for the phantoms
CLUSTERSEG = [sys.executable, "-c", "from napari_clusterseg.cli.main import main; main()"]


def photographs(side):
    """A square mosaic of scikit-image's photographs."""
    pictures = [
        load()[:300, :300]
        for load in (data.astronaut, data.coffee, data.chelsea, data.rocket, data.immunohistochemistry)
    ]
    count = -(-side // 300)
    rows = [np.hstack([np.rot90(pictures[(2 * y + x) % 5], x + y) for x in range(count)]) for y in range(count)]
    return np.ascontiguousarray(np.vstack(rows)[:side, :side])


def rock(shape, seed=0):
    """A 16-bit volume of four phases, with noise."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape).astype("f4"), 5, mode="wrap")
    return (1000 + 700 * np.digitize(field / field.std(), (-0.8, 0, 1.2)) + rng.normal(0, 120, shape)).astype("u2")


def channels(side, count=12):
    rng = np.random.default_rng(0)
    mixed = np.cos(photographs(side) @ rng.normal(0, 0.008, (3, count)))
    return (mixed + rng.normal(0, 0.05, mixed.shape)).astype("f4")


def five_clicks(image, classes=4):
    """Five seeds in each of several bands of brightness."""
    grey, seeds = image.sum(axis=-1), np.zeros(image.shape[:-1], "u1")
    places = np.random.default_rng(1).choice(grey.size, 5 * classes, replace=False)
    seeds.flat[places[np.argsort(grey.flat[places])]] = np.arange(5 * classes) // 5 + 1
    return seeds


def best_time(work, budget=1.5):
    """The least of up to nine runs, in seconds. A first run that compiles is outlived by the next."""
    times = []
    while len(times) < 2 or (len(times) < 9 and sum(times[1:]) < budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_process(command, **options):
    """Seconds, and the peak resident megabytes of the largest process, for a command. Not on Windows."""
    report = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    report += (
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10))"
    )
    start = time.perf_counter()
    peak = float(subprocess.check_output([sys.executable, "-c", report, *map(str, command)], **options))
    return time.perf_counter() - start, peak


def ms(seconds):
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f}"


def table(header, rows):
    """Print Markdown, a row at a time."""
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def run_sections(*sections):
    """Run those named on the command line, or all."""
    for section in sections:
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            print(f"\n## {section.__name__}: {section.__doc__}")
            section()
