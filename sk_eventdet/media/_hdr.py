"""High dynamic range (ITU-R BT.2100) brought to the levels and colours of ordinary video."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# Codes from ITU-T H.273.
PQ, HLG = 16, 18
BT2020_PRIMARIES = BT2020_MATRIX = 9

DIFFUSE_WHITE_NITS = 203
HLG_PEAK_NITS = 1000
HLG_SYSTEM_GAMMA = 1.2
DISPLAY_GAMMA = 2.4
KNEE = 0.75  # Light above this share of white is compressed, so that highlights keep some detail.
LEVELS = 4096
BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]])
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
)


def is_hdr(frame: Any) -> bool:
    """Tell whether a frame is graded for HDR.

    An HLG tag without the BT.2020 matrix is taken for a stray one. HLG is made to look fair on an
    ordinary screen, so doubting the tag does less harm than believing it.
    """
    return frame.color_trc == PQ or (frame.color_trc == HLG and frame.colorspace == BT2020_MATRIX)


def tone_map(signal: NDArray[Any], transfer: int, primaries: int) -> NDArray[np.uint8]:
    """Turn (height, width, 3) RGB signal between 0 and 1 into 8-bit BT.709."""
    levels = (np.clip(signal, 0, 1) * (LEVELS - 1) + 0.5).astype(np.intp)
    light = _light_table(transfer).take(levels)
    if transfer == HLG:
        gain = cv2.transform(light, BT2020_LUMA) ** (HLG_SYSTEM_GAMMA - 1)
        light *= gain[..., None] * (HLG_PEAK_NITS / DIFFUSE_WHITE_NITS)
    if primaries == BT2020_PRIMARIES:
        light = cv2.transform(light, BT2020_TO_BT709)
    highlights = np.tanh(np.maximum(light - KNEE, 0) / (1 - KNEE)) * (1 - KNEE)
    shown = (np.clip(light, 1e-9, KNEE) + highlights) ** (1 / DISPLAY_GAMMA)
    return (255 * shown + 0.5).astype(np.uint8)


@cache
def _light_table(transfer: int) -> NDArray[np.float32]:
    """Return linear light per level: of the screen over white for PQ, of the scene for HLG."""
    signal = np.linspace(0, 1, LEVELS)
    if transfer == PQ:
        m1, m2, c1, c2, c3 = 2610 / 16384, 2523 / 32, 107 / 128, 2413 / 128, 2392 / 128
        root = signal ** (1 / m2)
        nits = 10_000 * (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1)
        return (nits / DIFFUSE_WHITE_NITS).astype(np.float32)
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return scene.astype(np.float32)
