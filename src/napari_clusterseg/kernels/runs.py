"""Labels as runs: rows of (z, y, first x, x past the last, label), in the order of the pixels."""

import numpy as np

from .jit import kernel
from .pieces import renumber, root_of


@kernel
def count_changes(labels: np.ndarray) -> int:
    """No fewer than there are runs."""
    flat, count = labels.reshape(-1), labels.shape[0] * labels.shape[1]
    after = flat[1:]
    for i in range(len(after)):
        count += (after[i] != flat[i]) & (after[i] != 0)
    return count


@kernel
def find_runs(labels: np.ndarray, runs: np.ndarray) -> int:
    """Fill `runs` with those of the labels other than 0. Returns how many."""
    depth, height, width = labels.shape
    cuts, count = np.zeros(width + 1, np.int32), 0
    for z in range(depth):
        for y in range(height):
            row, found = labels[z, y], np.uint64(1)
            after = row[1:]
            for x in range(width - 1):  # without a branch, which would often be mispredicted
                cuts[found] = x + 1
                found += np.uint64(after[x] != row[x])
            cuts[found] = width
            for cut in range(np.int64(found)):
                label = row[cuts[cut]]
                if label:
                    runs[count, 0], runs[count, 1], runs[count, 4] = z, y, label
                    runs[count, 2], runs[count, 3] = cuts[cut], cuts[cut + 1]
                    count += 1
    return count


@kernel
def link_runs(runs: np.ndarray, slack: int) -> int:
    """Label the runs from 1 by connected component of equal labels. A `slack` of 1 connects across corners too."""
    parents = np.arange(len(runs) + 1, dtype=np.int32)
    for back_z, back_y in ((0, 1), (1, 0), (1, 1), (1, -1)):
        if back_z and back_y and not slack:
            break
        first = 0
        for run in range(len(runs)):
            row = runs[run, 0] - back_z, runs[run, 1] - back_y
            start, stop = runs[run, 2] - slack, runs[run, 3] + slack
            while (runs[first, 0], runs[first, 1], runs[first, 3]) <= (*row, start):
                first += 1
            other = first
            while (runs[other, 0], runs[other, 1]) == row and runs[other, 2] < stop:
                if runs[other, 4] == runs[run, 4]:
                    a, b = root_of(parents, run + 1), root_of(parents, other + 1)
                    parents[max(a, b)] = min(a, b)
                other += 1
    count = renumber(parents)
    for run in range(len(runs)):
        runs[run, 4] = parents[run + 1]
    return count


@kernel
def find_contacts(runs: np.ndarray, contacts: np.ndarray) -> int:
    """Fill `contacts` with a row of (label, other label, axis, faces) for each two runs that touch. Returns how many.

    There are at most five for each run.
    """
    count = 0
    for axis, (back_z, back_y, back_x) in enumerate(((1, 0, 0), (0, 1, 0), (0, 0, 1))):
        first = 0
        for run in range(len(runs)):
            row = runs[run, 0] - back_z, runs[run, 1] - back_y
            start, stop = runs[run, 2] - back_x, runs[run, 2] if back_x else runs[run, 3]
            while (runs[first, 0], runs[first, 1], runs[first, 3]) <= (*row, start):
                first += 1
            other = first
            while (runs[other, 0], runs[other, 1]) == row and runs[other, 2] < stop:
                if runs[other, 4] != runs[run, 4]:
                    contacts[count, 0], contacts[count, 1], contacts[count, 2] = runs[other, 4], runs[run, 4], axis
                    contacts[count, 3] = min(stop, runs[other, 3]) - max(start, runs[other, 2])
                    count += 1
                other += 1
    return count


@kernel
def divide_runs(runs: np.ndarray, labels: np.ndarray, parts: np.ndarray) -> int:
    """Cut the runs wherever `labels` changes under them. Returns how many parts there are.

    As many as fit go into `parts`, as runs of `labels` with the label of the run they came from in a sixth column.
    """
    count = 0
    for run in range(len(runs)):
        row, start, stop = labels[runs[run, 0], runs[run, 1]], runs[run, 2], runs[run, 3]
        for x in range(start + 1, stop + 1):
            if x == stop or row[np.uint64(x)] != row[np.uint64(start)]:
                if count < len(parts):
                    parts[count, 0], parts[count, 1], parts[count, 5] = runs[run, 0], runs[run, 1], runs[run, 4]
                    parts[count, 2], parts[count, 3], parts[count, 4] = start, x, row[start]
                count, start = count + 1, x
    return count


@kernel
def paint_runs(runs: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Set each run's pixels to its label's entry in `values`."""
    for run in range(len(runs)):
        value, row = values[runs[run, 4]], out[runs[run, 0], runs[run, 1], runs[run, 2] : runs[run, 3]]
        for x in range(len(row)):
            row[x] = value


@kernel
def add_up_moments(runs: np.ndarray, origin: np.ndarray, moments: np.ndarray) -> None:
    """Add to each label's row the sums of 1, z, y, x, zz, yy, xx, zy, zx and yx over its pixels."""
    for run in range(len(runs)):
        size, label = float(runs[run, 3] - runs[run, 2]), runs[run, 4]
        z, y, x = runs[run, 0] + origin[0], runs[run, 1] + origin[1], runs[run, 2] + origin[2] + (size - 1) / 2
        means = (1.0, z, y, x, z * z, y * y, x * x + (size * size - 1) / 12, z * y, z * x, y * x)
        for column in range(10):
            moments[label, column] += size * means[column]


@kernel
def find_bounds(runs: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> None:
    """Widen each label's box, from `starts` to just before `stops`, to hold its pixels."""
    for run in range(len(runs)):
        label = runs[run, 4]
        for axis in range(3):
            starts[label, axis] = min(starts[label, axis], runs[run, axis])
            stops[label, axis] = max(stops[label, axis], runs[run, 3] if axis == 2 else runs[run, axis] + 1)


@kernel
def add_up_values(runs: np.ndarray, pixels: np.ndarray, sums: np.ndarray, highest: np.ndarray) -> None:
    """Add the channels of (z, y, x, channel) to each label's `sums`, and raise its `highest` to them."""
    for run in range(len(runs)):
        z, y, label = runs[run, 0], runs[run, 1], runs[run, 4]
        for channel in range(pixels.shape[3]):
            total, most = 0.0, highest[label, channel]
            for x in range(runs[run, 2], runs[run, 3]):
                value = float(pixels[z, y, np.uint64(x), channel])
                total, most = total + value, max(most, value)
            sums[label, channel] += total
            highest[label, channel] = most


@kernel
def add_up_logarithms(runs: np.ndarray, pixels: np.ndarray, least: float, sums: np.ndarray) -> None:
    """Add to each label's `sums` the decimal logarithm of each channel, taking values under `least` as that."""
    for run in range(len(runs)):
        z, y, label = runs[run, 0], runs[run, 1], runs[run, 4]
        for channel in range(pixels.shape[3]):
            product = 1.0  # one logarithm serves many pixels
            for x in range(runs[run, 2], runs[run, 3]):
                product *= max(float(pixels[z, y, np.uint64(x), channel]), least)
                if not 1e-100 < product < 1e100:
                    sums[label, channel] += np.log10(product)
                    product = 1.0
            sums[label, channel] += np.log10(product)
