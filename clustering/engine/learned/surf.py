"""SURF keypoints and descriptors, after Bay, Ess, Tuytelaars and Van Gool, "Speeded-Up Robust Features".

SURF is patented (US 8,165,401); `detector="sift"` avoids this module's work. Images are taken to be black
beyond their edges, which is true of a rendered track.
"""

import math

import numpy as np
from numba import njit

from clustering.tracks.arrays import Array

DESCRIPTOR_SIZE = 64
# The box filters' sizes in each octave, and the pixels between the places where they are applied.
OCTAVE_SIZES = np.array([[9, 15, 21, 27], [15, 27, 39, 51], [27, 51, 75, 99]])
OCTAVE_STEPS = np.array([1, 2, 4])
MARGIN = 52
ORIENTATION_BINS = 36


def _gaussian(offsets: Array, sigma: float) -> Array:
    weights: Array = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * sigma**2)).astype(np.float32)
    return weights


ORIENTATION_WEIGHTS = _gaussian(np.arange(-6, 7), 2.0)
DESCRIPTOR_WEIGHTS = _gaussian(np.arange(20) - 9.5, 3.3)

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@compiled
def integral_image(image: Array) -> Array:
    """Sums of a grey image above and left of each pixel corner, with MARGIN black pixels all round."""
    height, width = image.shape
    table = np.zeros((height + 2 * MARGIN + 1, width + 2 * MARGIN + 1), np.int32)
    for y in range(height):
        above, row = table[MARGIN + y, MARGIN + 1 :], table[MARGIN + y + 1, MARGIN + 1 :]
        total = 0
        for x in range(width):
            total += image[y, x]
            row[x] = above[x] + total
        row[width:] = row[width - 1]
    for y in range(MARGIN + height + 1, len(table)):
        table[y] = table[y - 1]
    return table


@compiled
def _hessian_layer(table: Array, size: int, step: int, layer: Array) -> None:
    """Fills `layer` with the determinant of the box-filter Hessian at every `step`-th pixel."""
    lobe, half = size // 3, size // 2
    core = lobe // 2
    scale = np.float32(1 / (255 * size * size))
    width = table.shape[1] - 2 * MARGIN - 1
    # Each box is a difference along one of these strips of column sums, which begin `half` before the image.
    strips = np.empty((3, width + size + 1), np.int32)
    across, down, diagonal, determinants = strips[0], strips[1], strips[2], np.empty(width, np.float32)
    # Every pixel of a row is done, since loops with unsigned, adjacent indices take several pixels at once.
    u = np.uint64
    for row in range(layer.shape[0]):
        y = MARGIN + row * step
        for i in range(u(strips.shape[1])):
            x = i + u(MARGIN - half)
            across[i] = table[u(y + lobe), x] - table[u(y - lobe + 1), x]
        for i in range(u(strips.shape[1])):
            x = i + u(MARGIN - half)
            outer = table[u(y + half + 1), x] - table[u(y - half), x]
            down[i] = outer - 3 * (table[u(y + core + 1), x] - table[u(y - core), x])
        for i in range(u(strips.shape[1])):
            x = i + u(MARGIN - half)
            diagonal[i] = (
                table[u(y), x] - table[u(y - lobe), x] - table[u(y + lobe + 1), x] + table[u(y + 1), x]
            )
        for i in range(u(width)):
            dxx = across[i + u(size)] - across[i]
            dxx -= 3 * (across[i + u(half + core + 1)] - across[i + u(half - core)])
            dyy = down[i + u(half + lobe)] - down[i + u(half - lobe + 1)]
            dxy = diagonal[i + u(half)] - diagonal[i + u(half - lobe)]
            dxy -= diagonal[i + u(half + lobe + 1)] - diagonal[i + u(half + 1)]
            xx, yy, xy = np.float32(np.int32(dxx)), np.float32(np.int32(dyy)), np.float32(np.int32(dxy))
            determinants[i] = (xx * yy - np.float32(0.81) * xy**2) * scale * scale
        for column in range(layer.shape[1]):
            layer[row, column] = determinants[u(column * step)]


@compiled
def _is_peak(layers: Array, level: int, row: int, column: int) -> bool:
    value = layers[level, row, column]
    for k in (level, level - 1, level + 1):
        for j in range(row - 1, row + 2):
            for i in range(column - 1, column + 2):
                # Of equal neighbours, the first wins.
                if layers[k, j, i] > value or (layers[k, j, i] == value and (k, j, i) < (level, row, column)):
                    return False
    return True


@compiled
def _peak_offset(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples is highest, in samples from the middle one."""
    curvature = 2 * peak - before - after
    return (after - before) / (2 * curvature) if curvature > 0 else 0.0


@compiled
def detect(table: Array, threshold: float, limit: int, first_octave: int = 0) -> Array:
    """The strongest `limit` peaks of the Hessian above `threshold`, as rows of x, y, scale, response."""
    height, width = table.shape[0] - 2 * MARGIN - 1, table.shape[1] - 2 * MARGIN - 1
    found = np.empty((height * width // 2, 4), np.float32)
    count, layers = 0, np.empty((4, 0, 0), np.float32)
    for octave in range(first_octave, len(OCTAVE_STEPS)):
        sizes, step = OCTAVE_SIZES[octave], OCTAVE_STEPS[octave]
        finer, layers = layers, np.empty((4, height // step, width // step), np.float32)
        for level in range(4):
            if level < 2 and finer.size:
                # The octave before had this filter too.
                layers[level] = finer[2 * level + 1, : 2 * layers.shape[1] : 2, : 2 * layers.shape[2] : 2]
            else:
                _hessian_layer(table, sizes[level], step, layers[level])
        for level in range(1, 3):
            layer = layers[level]
            for row in range(1, layer.shape[0] - 1):
                for column in range(1, layer.shape[1] - 1):
                    value = layer[row, column]
                    # Most pixels lose to one beside them, which is far quicker to see.
                    beside = max(layer[row, column - 1], layer[row, column + 1])
                    if (
                        value < max(beside, layer[row - 1, column], layer[row + 1, column])
                        or value <= threshold
                    ):
                        continue
                    if _is_peak(layers, level, row, column):
                        x = column + _peak_offset(layer[row, column - 1], value, layer[row, column + 1])
                        y = row + _peak_offset(layer[row - 1, column], value, layer[row + 1, column])
                        grown = _peak_offset(
                            layers[level - 1, row, column], value, layers[level + 1, row, column]
                        )
                        size = sizes[level] + grown * (sizes[1] - sizes[0])
                        found[count] = (x * step, y * step, size * 1.2 / 9, np.float64(value))
                        count += 1
    return found[np.argsort(-found[:count, 3], kind="mergesort")[:limit]]


@njit(inline="always")
def _haar(table: Array, x: float, y: float, half: int) -> tuple[np.float32, np.float32]:
    """The horizontal and vertical wavelet responses at the pixel corner nearest to (x, y)."""
    column, row = int(x + MARGIN + 1), int(y + MARGIN + 1)
    if not (half <= column < table.shape[1] - half and half <= row < table.shape[0] - half):
        return np.float32(0), np.float32(0)
    left, middle, right = np.uint32(column - half), np.uint32(column), np.uint32(column + half)
    top, centre, bottom = np.uint32(row - half), np.uint32(row), np.uint32(row + half)
    falling, rising = table[bottom, right] - table[top, left], table[bottom, left] - table[top, right]
    dx = falling + rising - 2 * (table[bottom, middle] - table[top, middle])
    dy = falling - rising - 2 * (table[centre, right] - table[centre, left])
    return np.float32(dx), np.float32(dy)


@compiled
def orientation(table: Array, x: float, y: float, scale: float) -> float:
    """The direction of the 60° sector whose wavelet responses around a keypoint add up longest."""
    half = max(1, round(2 * scale))
    sums = np.zeros((ORIENTATION_BINS, 2), np.float32)
    for j in range(-5, 6):
        for i in range(-5, 6):
            if i * i + j * j < 36:
                dx, dy = _haar(table, x + i * scale, y + j * scale, half)
                if dx != 0 or dy != 0:
                    sector = (
                        int((math.atan2(dy, dx) / (2 * math.pi) + 1) * ORIENTATION_BINS) % ORIENTATION_BINS
                    )
                    sums[sector, 0] += ORIENTATION_WEIGHTS[j + 6, i + 6] * dx
                    sums[sector, 1] += ORIENTATION_WEIGHTS[j + 6, i + 6] * dy
    best_x = best_y = 0.0
    for start in range(ORIENTATION_BINS):
        sum_x = sum_y = 0.0
        for sector in range(start, start + ORIENTATION_BINS // 6):
            sum_x += sums[sector % ORIENTATION_BINS, 0]
            sum_y += sums[sector % ORIENTATION_BINS, 1]
        if sum_x**2 + sum_y**2 > best_x**2 + best_y**2:
            best_x, best_y = sum_x, sum_y
    return math.atan2(best_y, best_x)


@compiled
def describe(table: Array, x: float, y: float, scale: float, angle: float, descriptor: Array) -> None:
    """Fills `descriptor` (64,) with Σdx, Σdy, Σ|dx| and Σ|dy| of 4 × 4 cells turned to `angle`."""
    cos, sin = np.float32(math.cos(angle)), np.float32(math.sin(angle))
    step_x, step_y, half = scale * math.cos(angle), scale * math.sin(angle), max(1, round(scale))
    for cell in range(16):
        sum_x = sum_y = size_x = size_y = np.float32(0)
        for j in range(cell // 4 * 5, cell // 4 * 5 + 5):
            for i in range(cell % 4 * 5, cell % 4 * 5 + 5):
                u, v = i - 9.5, j - 9.5
                dx, dy = _haar(table, x + u * step_x - v * step_y, y + u * step_y + v * step_x, half)
                along = DESCRIPTOR_WEIGHTS[j, i] * (dx * cos + dy * sin)
                across = DESCRIPTOR_WEIGHTS[j, i] * (dy * cos - dx * sin)
                sum_x += along
                sum_y += across
                size_x += abs(along)
                size_y += abs(across)
        descriptor[4 * cell : 4 * cell + 4] = (sum_x, sum_y, size_x, size_y)
    descriptor /= max(np.sqrt((descriptor * descriptor).sum()), np.float32(1e-12))


@compiled
def surf(
    images: Array, threshold: float, limit: int, upright: bool, first_octave: int = 0
) -> tuple[Array, Array]:
    """Keypoints (n, limit, 4) as x, y, scale, angle, and unit descriptors (n, limit, 64).

    `images` is (n, height, width) grey. The strongest keypoints come first, and unused rows are zero.
    """
    keypoints = np.zeros((len(images), limit, 4), np.float32)
    descriptors = np.zeros((len(images), limit, DESCRIPTOR_SIZE), np.float32)
    for n in range(len(images)):
        table = integral_image(images[n])
        peaks = detect(table, threshold, limit, first_octave)
        for k in range(len(peaks)):
            x, y, scale = peaks[k, 0], peaks[k, 1], peaks[k, 2]
            angle = 0.0 if upright else orientation(table, x, y, scale)
            describe(table, x, y, scale, angle, descriptors[n, k])
            keypoints[n, k] = (peaks[k, 0], peaks[k, 1], peaks[k, 2], np.float32(angle))
    return keypoints, descriptors
