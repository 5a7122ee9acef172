"""Where tracks start. Seeds depend on one step alone, so any block of a film finds the same."""

import cv2
import numpy as np
from numpy.typing import NDArray

PATCH_PIXELS = 32
SCALE_STEP = 2**0.5
GRID_PIXELS = 5
MIN_QUALITY = 0.001

Seeds = NDArray[np.float32]  # (n, 3): x, y and the side of the patch, all in pixels


def patch_sizes(shape: tuple[int, ...], n_scales: int) -> NDArray[np.float64]:
    """Return the side of the patch at each scale that fits in the picture; at least one."""
    sizes = PATCH_PIXELS * SCALE_STEP ** np.arange(n_scales)
    return sizes[sizes <= max(min(shape), PATCH_PIXELS)]


def grid_seeds(
    moving: NDArray[np.bool_],
    step_pixels: int,
    sizes: NDArray[np.float64],
    share: float,
    limit: int,
    rng: np.random.Generator,
) -> Seeds:
    """Draw a share of the moving points of a grid per scale, whose stride grows with the patch."""
    candidates = np.flatnonzero(moving)
    density = np.cumsum((step_pixels * PATCH_PIXELS / (GRID_PIXELS * sizes)) ** 2)
    n_seeds = min(int(len(candidates) * density[-1] * share + rng.random()), limit)
    places, scales = rng.random((2, n_seeds))
    rows, columns = np.divmod(candidates[(places * len(candidates)).astype(int)], moving.shape[1])
    patches = sizes[density.searchsorted(scales * density[-1])]
    return np.array([columns * step_pixels, rows * step_pixels, patches], np.float32).T


def salient_seeds(
    pixels: NDArray[np.uint8],
    moving: NDArray[np.bool_],
    step_pixels: int,
    sizes: NDArray[np.float64],
    share: float,
    limit: int,
    rng: np.random.Generator,
) -> Seeds:
    """Draw a share of the moving corners of each scale."""
    found = []
    for size in sizes:
        zoom = PATCH_PIXELS / size
        level = cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        strength = np.asarray(cv2.cornerMinEigenVal(level, 3), np.float32)
        peaks = strength == cv2.dilate(strength, np.ones((3, 3), np.uint8))
        peaks &= strength > MIN_QUALITY * strength.max()
        rows, columns = np.divmod(np.flatnonzero(peaks), level.shape[1])
        found.append(np.column_stack([columns / zoom, rows / zoom, np.full(len(rows), size)]))
    seeds = np.vstack(found).astype(np.float32)
    columns, rows = (seeds[:, :2] // step_pixels).astype(np.intp).T
    seeds = seeds[moving[rows, columns]]
    n_seeds = min(int(len(seeds) * share + rng.random()), limit, len(seeds))
    return rng.choice(seeds, n_seeds, replace=False)
