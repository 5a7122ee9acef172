"""From a decoded frame to small grey or RGB pixels.

Each plane is masked, cropped and shrunk as the decoder left it. Levels and colours are converted
last, when few pixels remain.
"""

import re
from functools import cache
from typing import Any

import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter
from numpy.typing import NDArray

from ._geometry import Framing, Orientation
from ._hdr import BT2020_MATRIX, is_hdr, tone_map

PLANAR_FORMAT = re.compile(r"(?:yuv[aj]?4\d\dp|gbra?p|gray)(?:(\d+)le)?")
# The shares of red and blue in luma by ITU-T H.273 code. Like FFmpeg, we assume BT.601 otherwise.
LUMA_SHARES = {1: (0.2126, 0.0722), 7: (0.212, 0.087), BT2020_MATRIX: (0.2627, 0.0593)}
BT601_SHARES = (0.299, 0.114)


class Renderer:
    """Converts the frames of one read. Its reformatter must not cross threads or forks."""

    def __init__(self, orientation: Orientation, first_field: int) -> None:
        self._orientation, self._first_field = orientation, first_field
        self._reformatter = VideoReformatter()

    def render(self, frame: Any, framing: Framing, color: bool) -> NDArray[np.uint8]:
        """Return upright, full-range pixels that share no memory with the decoder."""
        # One field is one moment. Both together would give moving edges a comb.
        rows = slice(self._first_field, None, 2) if frame.interlaced_frame else slice(None)
        if _bit_depth(frame.format.name) is None:
            frame = self._to_planar(frame)
        name = frame.format.name
        depth = _bit_depth(name) or 8
        is_rgb, is_graded = name.startswith("gbr"), is_hdr(frame)
        n_planes = 3 if (color or is_rgb or is_graded) and not name.startswith("gray") else 1
        planes = [
            _resized(_framed(_as_array(plane, depth)[rows], framing, depth), framing.size)
            for plane in frame.planes[:n_planes]
        ]
        is_full_range = frame.color_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
        matrix = _rgb_matrix(is_rgb, frame.colorspace, is_full_range, depth)

        if n_planes == 1:
            pixels = cv2.addWeighted(
                planes[0], matrix[0, 0], planes[0], 0, _black(matrix, depth), dtype=cv2.CV_8U
            )
            if color:
                pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
        else:
            pixels = cv2.merge(planes)
            if is_graded:
                signal = cv2.transform(pixels.astype(np.float32), matrix / 255)
                pixels = tone_map(signal, frame.color_trc, frame.color_primaries)
            else:
                pixels = cv2.transform(pixels, matrix)
                if depth > 8:
                    pixels = cv2.convertScaleAbs(pixels)
            if not color:
                pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return self._orientation.upright(pixels)

    def _to_planar(self, frame: Any) -> Any:
        return self._reformatter.reformat(
            frame,
            format="gbrp",
            src_color_range=frame.color_range,
            interpolation="POINT",  # Blending chroma would carry it out from under a mask.
            threads=1,
        )


@cache
def _bit_depth(format_name: str) -> int | None:
    """Return the depth of a format with one plane per component, and None for any other."""
    match = PLANAR_FORMAT.fullmatch(format_name)
    return int(match[1] or 8) if match else None


def _as_array(plane: Any, depth: int) -> NDArray[Any]:
    samples = np.frombuffer(plane, np.uint8 if depth == 8 else np.uint16)
    rows = samples.reshape(plane.height, -1)[:, : plane.width]
    return rows if plane.line_size > 0 else rows[::-1]


def _framed(plane: NDArray[Any], framing: Framing, depth: int) -> NDArray[Any]:
    if framing.masks:
        plane = plane.copy()  # Later frames are predicted from the decoder's own.
        for mask in framing.masks:
            plane[mask.slices(*plane.shape)] = 1 << (depth - 1)
    return plane[framing.crop.slices(*plane.shape)]


def _resized(plane: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Scale by halving, for which OpenCV has vector code, and interpolate only the last step."""
    width, height = size
    while plane.shape != (height, width):
        rows, columns = plane.shape
        half = (max(columns // 2, width), max(rows // 2, height))
        plane = cv2.resize(plane, half, interpolation=cv2.INTER_LINEAR)
    return plane


@cache
def _rgb_matrix(is_rgb: bool, colorspace: int, is_full_range: bool, depth: int) -> NDArray[Any]:
    """Return the 3x4 affine map from a frame's planes to RGB between 0 and 255."""
    step, top = 1 << (depth - 8), (1 << depth) - 1
    if is_rgb:
        return np.array([[0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]]) * (255 / top)
    red, blue = LUMA_SHARES.get(colorspace, BT601_SHARES)
    green = 1 - red - blue
    from_cr, from_cb = 2 * (1 - red), 2 * (1 - blue)
    mixing = np.array(
        [[1, 0, from_cr], [1, -from_cb * blue / green, -from_cr * red / green], [1, from_cb, 0]]
    )
    ranges = np.full(3, top) if is_full_range else np.array([219, 224, 224]) * step
    zeros = np.array([0 if is_full_range else 16, 128, 128]) * step
    gains = 255 * mixing / ranges
    return np.column_stack([gains, -gains @ zeros])


def _black(matrix: NDArray[Any], depth: int) -> float:
    """Return the offset that the map gives to luma when there is no colour."""
    return matrix[0, 3] + matrix[0, 2] * (1 << (depth - 1))
