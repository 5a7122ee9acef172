"""One decoder that runs forward through a film for every step that wants its pictures."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ._clip import Clip
from ._membership import spans_within
from ._reading import TIME_TOLERANCE, FrameReader, FrameRequest, Picture, Span

# Steps take turns to read a block, each with its own margins, so they lie this far apart at most.
HELD_SECONDS, LEAD_SECONDS = 45.0, 2.0
MAX_HELD_BYTES = 128_000_000
TRIAL_PICTURES = 3
# Wants no frame, but keeps the decoder from drafts, so that no picture depends on who else reads.
FULL_QUALITY = FrameRequest(times=())


class Player:
    """Serves the steps that read one film block by block from one decode, downscaled for each.

    A request that is new, or for a time no longer held, starts the decode again. A dry run of
    the steps on a ``trial`` player, which shows only a few pictures, finds their ``requests``.
    """

    def __init__(self, requests: Sequence[FrameRequest] = (), *, trial: bool = False) -> None:
        self.requests, self.is_trial = list(requests), trial
        self._tape: _Tape | None = None
        self._lock = threading.Lock()

    @staticmethod
    def can_serve(request: FrameRequest) -> bool:
        """Single frames are quicker to seek to, and frames of full size too large to hold."""
        return request.times is None and bool(request.size or request.max_pixels)

    def read(
        self, reader: FrameReader, clip: Clip, span: Span, request: FrameRequest, lost: list[Span]
    ) -> Iterator[Picture]:
        """Yield what the reader would for this request alone. Shared pictures are no drafts."""
        if not self.can_serve(request):
            return reader.read(clip, span, [request], lost)
        with self._lock:
            if request not in self.requests:
                self.requests.append(request)
                self._tape = None
        if self.is_trial:
            return islice(reader.read(clip, span, [request], lost), TRIAL_PICTURES)
        return self._play(reader, clip, span, request, lost)

    def _play(
        self, reader: FrameReader, clip: Clip, span: Span, request: FrameRequest, lost: list[Span]
    ) -> Iterator[Picture]:
        start, end = span
        with self._lock:
            footage = reader.key, clip.footage_key()
            if not (self._tape and self._tape.footage == footage and self._tape.holds(start)):
                self._tape = _Tape(footage, reader, clip, start, self.requests)
            tape, link, index = self._tape, self._tape.oldest, self.requests.index(request)

        last_start, n_noted = max(start + TIME_TOLERANCE, end - TIME_TOLERANCE), 0
        while True:
            with self._lock:
                following, damage = link.following or tape.advance(), tape.lost[n_noted:]
            n_noted += len(damage)
            lost += spans_within(damage, span)
            if following is None or following.picture.time > last_start:
                return
            link = following
            if link.picture.request == index and link.picture.until > start + TIME_TOLERANCE:
                yield link.picture._replace(request=0)


@dataclass(eq=False)
class _Link:
    """A chain, unlike a queue, keeps the place of a reader that has fallen behind."""

    picture: Picture
    following: "_Link | None" = None


class _Tape:
    """A decode in progress, with the pictures that follow ``oldest``."""

    def __init__(
        self,
        footage: tuple[str, str],
        reader: FrameReader,
        clip: Clip,
        start: float,
        requests: Sequence[FrameRequest],
    ) -> None:
        self.footage, self.lost = footage, list[Span]()
        start, end = max(start - LEAD_SECONDS, 0.0), reader.probe(clip).duration
        # Without the workspace, which owns this tape, the file closes as soon as that is dropped.
        self._source = reader.read(
            clip.within(None), (start, end), [*requests, FULL_QUALITY], self.lost
        )
        self.oldest = self._newest = _Link(Picture(-1, start, start, np.empty(0, np.uint8)))
        self._since, self._n_bytes = start, 0
        self._failure: BaseException | None = None

    def holds(self, time: float) -> bool:
        latest = self._newest.picture.until + HELD_SECONDS
        return self._failure is None and self._since <= time <= latest

    def advance(self) -> _Link | None:
        """Decode one more picture, and let go of those too far behind it."""
        # A generator that has failed looks finished, and other readers would cache half a block.
        if self._failure:
            raise self._failure
        try:
            picture = next(self._source, None)
        except BaseException as failure:
            self._failure = failure
            raise
        if picture is None:
            return None
        self._newest.following = self._newest = _Link(picture)
        self._n_bytes += picture.pixels.nbytes
        while (held := self.oldest.following) and (
            held.picture.until < picture.time - HELD_SECONDS or self._n_bytes > MAX_HELD_BYTES
        ):
            self.oldest, self._since = held, held.picture.until
            self._n_bytes -= held.picture.pixels.nbytes
        return self._newest
