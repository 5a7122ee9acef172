"""The still pictures that a generated scene is made of: a street, robots and a ball."""

import colorsys
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]  # uint8 RGB, or RGBA with the colours already multiplied by alpha
Color = tuple[int, int, int, int]

# What a robot wears for each kind of event: stripes, rings, checks and so on, where positive.
PATTERNS: tuple[Callable[[Image, Image], Image], ...] = (
    lambda x, y: np.sin(24 * (x + y)),
    lambda x, y: np.sin(40 * np.hypot(x, y)),
    lambda x, y: np.sin(26 * x) * np.sin(26 * y),
    lambda x, y: np.sin(24 * (x - y)),
    lambda x, y: np.sin(8 * np.arctan2(y, x)),
    lambda x, y: np.sin(36 * x + 0 * y),
    lambda x, y: np.sin(36 * y + 2 * np.sin(30 * x)),
)
INK: Color = (38, 42, 56, 255)
WHITE: Color = (250, 250, 245, 255)


def color(hue: float, saturation: float, value: float) -> Color:
    """Return an opaque colour from fractions."""
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(255 * red), round(255 * green), round(255 * blue), 255


def draw_street(width: int, height: int, rng: np.random.Generator) -> Image:
    """Paint a sky, hills, houses, trees and the ground, in colours of their own."""
    image = np.empty((height, width, 3), np.uint8)
    horizon, aspect = rng.uniform(0.48, 0.6), width / height
    light, sky_hue, ground_hue = rng.uniform(0.6, 1), rng.uniform(0.45, 1.1), rng.uniform(0, 0.45)
    zenith = color(sky_hue, rng.uniform(0.3, 0.7), 0.9 * light)
    haze = color(sky_hue + 0.1, 0.15, light)
    image[:] = np.linspace(zenith[:3], haze[:3], height)[:, np.newaxis]

    for _ in range(round(3 * aspect)):
        centre = rng.uniform(0, aspect), horizon
        fill = color(rng.uniform(0.25, 0.6), 0.25, light * rng.uniform(0.55, 0.8))
        _ellipse(image, centre, (rng.uniform(0.2, 0.5), rng.uniform(0.1, 0.3)), fill)
    left = 0.0
    while left < aspect:
        right = left + rng.uniform(0.14, 0.28)
        _draw_house(image, (left, horizon - rng.uniform(0.14, 0.36), right, horizon), light, rng)
        left = right + rng.uniform(0.01, 0.16)

    ground = color(ground_hue, rng.uniform(0.2, 0.55), light * rng.uniform(0.55, 0.85))
    _box(image, (0, horizon, aspect, 1), ground)
    for _ in range(round(60 * aspect)):
        centre = rng.uniform(0, aspect), rng.uniform(horizon + 0.02, 1)
        radius = rng.uniform(0.01, 0.035) * centre[1]
        fill = color(ground_hue + rng.normal(0, 0.04), 0.35, light * rng.uniform(0.4, 1))
        _ellipse(image, centre, (radius, radius / 2), fill)
    for _ in range(round(2.5 * aspect)):
        x, radius = rng.uniform(0, aspect), rng.uniform(0.04, 0.07)
        _box(image, (x - 0.008, horizon - 0.08, x + 0.008, horizon + 0.03), color(0.07, 0.6, 0.3))
        fill = color(rng.uniform(0.1, 0.4), 0.65, light * rng.uniform(0.45, 0.7))
        _ellipse(image, (x, horizon - 0.05 - radius), (radius, 1.2 * radius), fill)
    return _roughen(image, cells=110, depth=0.16, rng=rng)


def draw_robot(side: int, hue: float, look: int, seed: int) -> Image:
    """Paint a robot without arms on a square. Look 0 is plain, and the others are ``PATTERNS``."""
    image = np.zeros((side, side, 4), np.uint8)
    paint, metal = color(hue, 0.7, 0.9), color(hue, 0.12, 0.85)
    for x in (0.36, 0.64):
        _box(image, (x - 0.04, 0.8, x + 0.04, 0.95), INK)
        _ellipse(image, (x, 0.95), (0.09, 0.035), metal)
    _box(image, (0.33, 0.04, 0.67, 0.27), INK)
    _box(image, (0.35, 0.06, 0.65, 0.25), metal)
    for x in (0.43, 0.57):
        _ellipse(image, (x, 0.14), (0.035, 0.035), INK)
    _box(image, (0.44, 0.2, 0.56, 0.22), INK)
    _box(image, (0.19, 0.26, 0.81, 0.84), INK)

    chest = image[round(0.28 * side) : round(0.82 * side), round(0.21 * side) : round(0.79 * side)]
    chest[:] = paint
    if look:
        down = np.linspace(-0.5, 0.5, chest.shape[0])[:, np.newaxis]
        across = np.linspace(-0.5, 0.5, chest.shape[1])[np.newaxis]
        lit = np.clip(0.5 + 1.5 * PATTERNS[look - 1](across, down), 0, 1)[..., np.newaxis]
        chest[:] = lit * color(hue, 0.25, 1) + (1 - lit) * color(hue, 0.8, 0.3)
    chest[..., :3] = _roughen(chest[..., :3], cells=9, depth=0.4, rng=np.random.default_rng(seed))
    return image


def draw_ball(side: int, hue: float) -> Image:
    """Paint a spotted ball on a square."""
    image = np.zeros((side, side, 4), np.uint8)
    _ellipse(image, (0.5, 0.5), (0.44, 0.44), color(hue, 0.75, 0.85))
    for centre in ((0.5, 0.27), (0.3, 0.62), (0.7, 0.62)):
        _ellipse(image, centre, (0.11, 0.11), WHITE)
    return image


def _draw_house(
    image: Image, box: tuple[float, float, float, float], light: float, rng: np.random.Generator
) -> None:
    left, top, right, bottom = box
    hue = rng.random()
    _box(image, box, color(hue, rng.uniform(0.15, 0.45), light * rng.uniform(0.6, 0.95)))
    _box(image, (left - 0.008, top - 0.015, right + 0.008, top), color(hue, 0.5, 0.35))
    pitch = (right - left) / rng.integers(2, 5)
    for y in np.arange(top + 0.025, bottom - 0.04, 0.065):
        for x in np.arange(left + pitch / 4, right, pitch):
            glass = color(0.13, 0.45, 1) if rng.random() < 0.3 else color(0.6, 0.4, 0.35)
            _box(image, (x, y, x + pitch / 2, y + 0.035), glass)


def _box(image: Image, box: tuple[float, float, float, float], fill: Color) -> None:
    """Fill (left, top, right, bottom). Like all lengths here, they are in image heights."""
    left, top, right, bottom = (round(edge * len(image)) for edge in box)
    cv2.rectangle(image, (left, top), (right, bottom), fill, cv2.FILLED)


def _ellipse(
    image: Image, centre: tuple[float, float], radii: tuple[float, float], fill: Color
) -> None:
    x, y, across, down = (round(length * len(image)) for length in (*centre, *radii))
    cv2.ellipse(image, (x, y), (across, down), 0, 0, 360, fill, cv2.FILLED, cv2.LINE_AA)


def _roughen(image: Image, *, cells: int, depth: float, rng: np.random.Generator) -> Image:
    """Darken by smooth noise, so that optical flow finds something to hold on to everywhere."""
    height, width = image.shape[:2]
    gains = 255 * (1 - depth * rng.random((cells, max(1, round(cells * width / height)))))
    smooth = cv2.resize(gains.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    return cv2.multiply(image, cv2.cvtColor(smooth, cv2.COLOR_GRAY2RGB), scale=1 / 255)
