"""The recommended shot segmenter."""

from .._parameters import check_number
from .._public import public
from ..streams import Arrays, FrameRequest
from ._base import Segmenter
from ._block_matching import HEIGHT, WIDTH
from ._cues import CONTEXT_SECONDS, measure_cues
from ._decision import find_transitions
from ._scan import Scan
from ._transitions import Transition


@public
class ShotSegmenter(Segmenter):
    """Find cuts, dissolves, fades and wipes. This is the segmenter to use unless comparing papers.

    It compares 64x48 grey thumbnails after allowing for motion and lighting, so pans and flashes
    pass, while a jump cut within one fixed camera is found. The step adds no rows: it tells each
    stream where its shots are, so that no trajectory crosses a boundary and `KeyframeSelector`
    can rank the shots. `detect_shots` returns them as a table.

    Parameters
    ----------
    cut_ratio : float, default=1.7
        A cut changes the picture this many times more than its neighbours within half a second
        do. Lower values find subtler jump cuts, and also frames that a recorder dropped.
    min_duration : float, default=0.2
        Of two boundaries closer than this many seconds, only the clearer is kept.
    n_jobs : int, default=None
        Parts of one file to read at once. None means 1, and -1 all cores.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> from sklearn.pipeline import make_pipeline
    >>> tracks = make_pipeline(ed.VideoDecoder(), ed.ShotSegmenter(), ed.DenseTrajectories())
    """

    def __init__(
        self, *, cut_ratio: float = 1.7, min_duration: float = 0.2, n_jobs: int | None = None
    ) -> None:
        self.cut_ratio = cut_ratio
        self.min_duration = min_duration
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_number(self, "cut_ratio", at_least=1)
        check_number(self, "min_duration", at_least=0)

    def _scan(self, key: str) -> Scan:
        request = FrameRequest(size=(WIDTH, HEIGHT), draft=True)
        return Scan(key, request, measure_cues, CONTEXT_SECONDS)

    def _decide(self, signal: Arrays) -> list[Transition]:
        return find_transitions(signal, self.cut_ratio, self.min_duration)
