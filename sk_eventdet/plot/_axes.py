"""What the Matplotlib plots share."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from ._stills import Pixels

# Stretches a frame over the unit square, in which tracks and evidence have their positions.
UNIT_SQUARE = (0.0, 1.0, 1.0, 0.0)


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the given axes, or those of a new figure of this size in inches."""
    return plt.subplots(figsize=(width, height), layout="constrained")[1] if ax is None else ax


def show_frame(ax: Axes | None, frame: Pixels, title: str) -> Axes:
    """Draw a frame, with x and y as fractions of it."""
    aspect = frame.shape[0] / frame.shape[1]
    ax = axes_or_new(ax, 5.5, min(5.5 * aspect + 0.4, 7))
    ax.imshow(frame, extent=UNIT_SQUARE, aspect=aspect)
    ax.set_axis_off()
    ax.set_autoscale_on(False)
    set_title(ax, title)
    return ax


def set_title(ax: Axes, title: str) -> None:
    """Show a title as it is, though it may hold dollar signs or a file name that is not text."""
    ax.set_title(title.encode(errors="replace").decode(), fontsize="medium", parse_math=False)
