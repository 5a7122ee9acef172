"""One generated shot: where everything is in each frame, and the frames themselves."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ._artwork import INK, Image, draw_ball, draw_robot, draw_street

Floats = NDArray[np.float64]
Kinds = NDArray[np.intp]  # for each frame, 0 or the number of the event's label

# Which of a robot's sway, hop and tilt run fast: none at rest, then a row per kind of event.
FAST_AXES = np.array(
    [[0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 0, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1], [1, 0, 1]], bool
)
SLOW_HERTZ, FAST_HERTZ = 0.25, 1.8
SWAY, HOP, TILT = 0.12, 0.08, 0.2  # in robot heights, robot heights and radians
STREET_MARGIN = 0.2  # of the frame, on each side: room for the camera to move
SUBPIXEL_BITS = 4


class Scene:
    """A street with the robot that acts out events, a bystander and a rolling ball.

    ``motions`` and ``looks`` give the kind of event that each frame shows by that cue. They have
    no effect on any random choice. Positions are complex, ``x + iy`` pixels from the centre.
    """

    def __init__(
        self,
        motions: Kinds,
        looks: Kinds,
        *,
        size: tuple[int, int],
        frame_rate: float,
        moving_camera: bool,
        rng: np.random.Generator,
    ) -> None:
        self.size, self.looks, self.frame_rate, self.rng = size, looks, frame_rate, rng
        width, height = size
        self.robot_side = round(min(height, 0.75 * width) * rng.uniform(0.48, 0.56))
        self.bystander_side = round(0.6 * self.robot_side)
        self.ball_side = round(0.25 * self.robot_side)

        shake = self._waves(np.full((len(motions), 3), 0.1)) * moving_camera
        self.pan = 0.1 * width * shake[:, 0] + 0.04j * height * shake[:, 1]
        self.zoom = 1 + 0.04 * shake[:, 2]

        side = rng.choice([-1, 1])
        home = side * width * rng.uniform(0.05, 0.17) + 1j * height * rng.uniform(0.05, 0.13)
        self.robot = self._dance(home, self.robot_side, motions)
        home = -side * width * rng.uniform(0.24, 0.34) + 1j * height * rng.uniform(0, 0.08)
        self.bystander = self._dance(home, self.bystander_side, np.zeros_like(motions))
        rolled = 0.35 * width * self._waves(np.full((len(motions), 1), 0.08))[:, 0]
        self.ball = self._film(rolled + 0.38j * height, 2 * rolled / self.ball_side)

    def boxes(self) -> Floats:
        """Return (x, y, width, height) around the acting robot in each frame, in pixels."""
        centres, turns = self.robot.T
        reach = 0.58 * self.robot_side * np.abs(turns)[:, np.newaxis]
        middle = np.column_stack([centres.real, centres.imag])
        low, high = np.clip([middle - reach, middle + reach], 0, self.size)
        return np.hstack([low, high - low])

    def frames(self) -> Iterator[Image]:
        """Yield each RGB frame."""
        rng = self.rng
        width, height = (round(side * (1 + 2 * STREET_MARGIN)) for side in self.size)
        street = draw_street(width, height, rng)
        hues, seed = rng.random(3), int(rng.integers(2**32))
        robots = {
            look: draw_robot(self.robot_side, hues[0], look, seed) for look in np.unique(self.looks)
        }
        bystander = draw_robot(self.bystander_side, hues[1], 0, seed + 1)
        ball = draw_ball(self.ball_side, hues[2])

        for index, view in enumerate(self._film(0, 0)):
            frame = cv2.warpAffine(street, _placement(street, *view), self.size)
            _paste_robot(frame, bystander, *self.bystander[index].tolist())
            _paste(frame, ball, *self.ball[index].tolist())
            _paste_robot(frame, robots[self.looks[index]], *self.robot[index].tolist())
            yield frame

    def _waves(self, hertz: Floats) -> Floats:
        """Return a sine wave of random phase for each column of per-frame frequencies."""
        n_waves = hertz.shape[1]
        cycles = np.cumsum(hertz, axis=0) * self.rng.uniform(0.8, 1.2, n_waves) / self.frame_rate
        return np.sin(2 * np.pi * (cycles + self.rng.random(n_waves)))

    def _dance(self, home: complex, side: int, motions: Kinds) -> NDArray[np.complex128]:
        # An event changes only the pace, so no single frame gives the motion cue away.
        sway, hop, tilt = self._waves(np.where(FAST_AXES[motions], FAST_HERTZ, SLOW_HERTZ)).T
        return self._film(home + side * (SWAY * sway + 1j * HOP * hop), TILT * tilt)

    def _film(self, position: Any, angle: Any) -> NDArray[np.complex128]:
        """Return each frame's view of a thing: its pixel, and its scale times ``exp(i angle)``."""
        centres = (position - self.pan) * self.zoom + complex(*self.size) / 2
        return np.column_stack([centres, self.zoom * np.exp(1j * angle)])


def _placement(image: Image, centre: complex, turn: complex) -> Floats:
    """Return the affine map that turns and scales an image and puts its middle at ``centre``."""
    shift = centre - turn * complex(image.shape[1], image.shape[0]) / 2
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def _paste(frame: Image, sprite: Image, centre: complex, turn: complex) -> None:
    reach = len(sprite) * (abs(turn.real) + abs(turn.imag)) / 2 + 1
    left, top = max(0, int(centre.real - reach)), max(0, int(centre.imag - reach))
    patch = frame[top : max(0, int(centre.imag + reach)), left : max(0, int(centre.real + reach))]
    if patch.size:
        placement = _placement(sprite, centre - complex(left, top), turn)
        layer = cv2.warpAffine(sprite, placement, (patch.shape[1], patch.shape[0]))
        clear = cv2.cvtColor(cv2.bitwise_not(cv2.extractChannel(layer, 3)), cv2.COLOR_GRAY2RGB)
        behind = cv2.multiply(patch, clear, scale=1 / 255)
        cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), dst=patch)


def _paste_robot(frame: Image, sprite: Image, centre: complex, turn: complex) -> None:
    """Paste a robot, with arms that swing as it tilts."""
    side = len(sprite)
    swing = (turn / abs(turn)) ** 4
    for outward in (-1, 1):
        shoulder = centre + side * turn * complex(0.3 * outward, -0.14)
        hand = shoulder + 0.2 * side * turn * swing * complex(outward, 0.3)
        ends = [
            (round(point.real * 2**SUBPIXEL_BITS), round(point.imag * 2**SUBPIXEL_BITS))
            for point in (shoulder, hand)
        ]
        cv2.line(frame, ends[0], ends[1], INK, max(1, side // 14), cv2.LINE_AA, SUBPIXEL_BITS)
    _paste(frame, sprite, centre, turn)
