"""Tell the camera's motion from that of the things it films."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .._kernel import kernel
from ._planes import Field, Plane, mean_5x5, warp

N_SAMPLES = 400
MIN_CORNERNESS = 0.004  # Flow is trusted only where the picture varies along both axes.
MIN_MATCHES = 20
MATCH_TOLERANCE = 0.5  # Pixels of the flow.
STILL_TOLERANCE = 0.15
STILL_SHARE = 0.25  # A camera stands still if this share of the matches does.
MIN_REACH = 0.8  # The background spans at least this share of the picture's width.
BLACK = 16

ERROR_RATIO = np.float32(2)
ERROR_MARGIN = 0.03
EDGE_MARGIN = 5  # Pixels of the flow.


def estimate_camera_flow(
    flow: Field, detail: Plane, frames: tuple[NDArray[np.uint8], NDArray[np.uint8]]
) -> Field:
    """Return the flow that the camera alone causes: that of a homography, or zeros."""
    height, width = detail.shape
    stride = max(1, round((height * width / N_SAMPLES) ** 0.5))
    points = _textured_points(detail, stride)
    shifts = flow[:, points[:, 1], points[:, 0]].T
    still = np.hypot(*shifts.T) < STILL_TOLERANCE
    if len(points) < MIN_MATCHES or still.mean() >= STILL_SHARE:
        return np.zeros_like(flow)

    sources = points.astype(np.float32)
    homography, inliers = cv2.findHomography(sources, sources + shifts, _ransac_settings())
    if homography is None or inliers.sum() < MIN_MATCHES:
        return np.zeros_like(flow)
    # Before a blank background, all matches lie on the object. It does not span the picture.
    reach = (np.ptp(points[inliers.ravel() > 0, 0]) + stride) / width
    if reach < MIN_REACH and reach < MIN_REACH * _lit_width(*frames):
        return np.zeros_like(flow)
    return _homography_flow(homography.astype(np.float32), height, width)


def find_own_motion(
    first: Plane, second: Plane, followed: Plane, camera_flow: Field, frame: NDArray[np.uint8]
) -> NDArray[np.bool_]:
    """Mark the pixels that the flow explains much better than the camera's motion does.

    ``followed`` is ``second`` sampled along the flow. Captions, borders and masks stay put while
    the camera moves, so standing still also counts as the camera's explanation.
    """
    camera_moves = camera_flow.any()
    steadied = warp(second, camera_flow, first) if camera_moves else second
    moving = _mean_gain(first, second, steadied, followed) > ERROR_MARGIN
    if camera_moves:
        # Where the scene slides under the picture's edge, the flow is neither's.
        x, y, width, height = (round(n * len(first) / len(frame)) for n in _lit_box(frame))
        moving[: y + EDGE_MARGIN] = moving[max(y + height - EDGE_MARGIN, 0) :] = False
        moving[:, : x + EDGE_MARGIN] = moving[:, max(x + width - EDGE_MARGIN, 0) :] = False
    return moving


def _ransac_settings() -> cv2.UsacParams:
    settings = cv2.UsacParams()
    settings.threshold = MATCH_TOLERANCE
    settings.maxIterations = 100
    settings.loMethod = cv2.LOCAL_OPTIM_NULL
    settings.final_polisher = cv2.LSQ_POLISHER
    settings.final_polisher_iterations = 3
    return settings


def _lit_width(before: NDArray[np.uint8], after: NDArray[np.uint8]) -> float:
    """Return the share of the width that lies between black borders, which never move."""
    boxes = _lit_box(before), _lit_box(after)
    return boxes[0][2] / before.shape[1] if boxes[0] == boxes[1] else 1.0


def _lit_box(frame: NDArray[np.uint8]) -> tuple[int, ...]:
    """Return the x, y, width and height of all that is not black."""
    return tuple(cv2.boundingRect((frame > BLACK).view(np.uint8)))


@kernel
def _mean_gain(first: Plane, second: Plane, steadied: Plane, followed: Plane) -> Plane:
    """Return by how much the camera's squared error exceeds a multiple of the flow's."""
    gain = np.empty(first.shape, np.float32)
    for row in range(first.shape[0]):
        for column in range(first.shape[1]):
            seen = first[row, column]
            camera = min(abs(second[row, column] - seen), abs(steadied[row, column] - seen))
            own = followed[row, column] - seen
            gain[row, column] = camera * camera - ERROR_RATIO * own * own
    return mean_5x5(gain)


@kernel
def _textured_points(detail: Plane, stride: int) -> NDArray[np.int64]:
    """Return the (x, y) of the grid points whose structure tensor has two large eigenvalues."""
    height, width = detail.shape
    radius, n_points = 2, 0
    points = np.empty(((height // stride + 1) * (width // stride + 1), 2), np.int64)
    for y in range(radius + 1, height - radius - 1, stride):
        for x in range(radius + 1, width - radius - 1, stride):
            xx = xy = yy = 0.0
            for row in range(y - radius, y + radius + 1):
                for column in range(x - radius, x + radius + 1):
                    slope_x = (detail[row, column + 1] - detail[row, column - 1]) / 2
                    slope_y = (detail[row + 1, column] - detail[row - 1, column]) / 2
                    xx, xy, yy = xx + slope_x**2, xy + slope_x * slope_y, yy + slope_y**2
            smaller = (xx + yy) / 2 - np.sqrt((xx - yy) ** 2 / 4 + xy**2)
            if smaller > MIN_CORNERNESS * (2 * radius + 1) ** 2:
                points[n_points, 0], points[n_points, 1] = x, y
                n_points += 1
    return points[:n_points]


@kernel
def _homography_flow(matrix: NDArray[np.float32], height: int, width: int) -> Field:
    """Return how far a homography moves each pixel."""
    flow = np.empty((2, height, width), np.float32)
    for row in range(height):
        for column in range(width):
            x, y = np.float32(column), np.float32(row)
            depth = max(matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2], np.float32(0.1))
            flow[0, row, column] = (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]) / depth - x
            flow[1, row, column] = (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]) / depth - y
    return flow
