"""Memory shared by the branches of a model while they walk through the same footage."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._cache import Arrays

if TYPE_CHECKING:
    from ._player import Player
    from ._reading import Span

MAX_BYTES = 128_000_000


class Workspace:
    """Recent blocks, a shared decoder, and the seconds found lost.

    Clips join one through `Clip.within`. Their blocks are then computed once even with the cache
    off, and their losses gather in ``lost`` for the owner to report.

    Parameters
    ----------
    keep_rows : bool
        Whether encoded rows are cached. Those of windows that are scored once need not be.
    player : Player or None
        Suits clips of one film that are read in order of time.
    riders : sequence of (FrameSampler, FrameExtractor)
        Steps of other branches. Wherever tracks are computed, these use the same decode.
    max_bytes : int
    reads_once : bool
        Blocks will seldom be wanted twice, so little is lost if a job runs in another process.
    """

    is_owned = True  # Nobody reads the losses, or the blocks, of a copy in another process.

    def __init__(
        self,
        keep_rows: bool = True,
        player: "Player | None" = None,
        riders: Sequence[tuple[Any, Any]] = (),
        max_bytes: int = MAX_BYTES,
        reads_once: bool = False,
    ) -> None:
        self.keep_rows, self.player, self.riders = keep_rows, player, riders
        self.max_bytes, self.reads_once = max_bytes, reads_once
        self.lost: dict[str, list[Span]] = {}  # by file name
        self._blocks: OrderedDict[str, Arrays] = OrderedDict()
        self._used: set[str] = set()
        self._n_bytes = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, (self.keep_rows, None, self.riders), {"is_owned": False}

    def recall(self, key: str) -> Arrays | None:
        """Return a block if it is still in memory."""
        with self._lock:
            if key in self._blocks:
                self._blocks.move_to_end(key)
                self._used.add(key)
            return self._blocks.get(key)

    def remember(self, key: str, arrays: Arrays) -> None:
        """Keep a block, at the expense of those unused for longest."""
        with self._lock:
            self._n_bytes += _size(arrays) - _size(self._blocks.pop(key, {}))
            self._blocks[key] = arrays
            self._used.add(key)
            while self._n_bytes > self.max_bytes and len(self._blocks) > 1:
                oldest, dropped = self._blocks.popitem(last=False)
                self._n_bytes -= _size(dropped)
                self._used.discard(oldest)

    def forget_idle(self) -> None:
        """Drop the blocks that nobody has used since the last call."""
        with self._lock:
            for key in self._blocks.keys() - self._used:
                self._n_bytes -= _size(self._blocks.pop(key))
            self._used.clear()


def _size(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())
