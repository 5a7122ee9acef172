"""The two published systems, built from the public steps."""

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from ..descriptors import MFCC, DenseSIFT, DenseTrajectories, KeypointSIFT
from ..encoding import BagOfWordsEncoder, DescriptorPCA, FisherVectorEncoder, SignedSqrt
from ..media import AudioDecoder, VideoDecoder
from ..shots import FrameSampler, KeyframeSelector, SpaceTimeShotSegmenter
from ._chi2_svm import Chi2SVM
from ._fusion import LateFusionClassifier
from ._linear_svm import LinearSVM

# Table 1 of the paper. A "video" branch is the early fusion of motion and appearance.
MICTJU_RUNS = {
    1: {"motion": 4, "audio": 1},
    2: {"video": 4, "audio": 1},
    3: {"video": 1, "audio": 1},
    4: {"motion": 4, "appearance": 1, "audio": 1},
    5: {"motion": 1, "appearance": 1, "audio": 1},
}
MICTJU_C = 100.0


def make_mictju_pipeline(
    run: int = 3,
    *,
    n_components: int = 256,
    probability: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Pipeline:
    """Build one run of MIC-TJU's violent-scene classifier (Zhang et al., MediaEval 2014).

    Motion is 15-step tracks of salient keypoints on every frame, appearance is dense SIFT every
    60 frames, and audio is MFCC. Each becomes Fisher vectors for a linear SVM with C=100.

    ===  ==============================================  =======
    Run  Branches, whose scores are summed               Weights
    ===  ==============================================  =======
    1    motion, audio                                   4:1
    2    video (motion and appearance joined), audio     4:1
    3    video, audio                                    1:1
    4    motion, appearance, audio                       4:1:1
    5    motion, appearance, audio                       1:1:1
    ===  ==============================================  =======

    Parameters
    ----------
    run : {1, 2, 3, 4, 5}, default=3
        Run 3 scored best on the paper's main task.
    n_components : int, default=256
        Gaussians per descriptor part. The paper does not state it.
    probability : bool, default=False
        Calibrate ``predict_proba`` on out-of-fold scores, which costs more fits.
    random_state : int, default=0
    n_jobs : int, default=None
        Videos, or blocks of one video, to read at once. -1 uses every core.

    Returns
    -------
    Pipeline
        Its one step, ``fusion``, is a `LateFusionClassifier` of the branches above.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.make_mictju_pipeline(run=3).get_params()["fusion__video__svm__C"]
    100.0
    """
    if run not in MICTJU_RUNS:
        raise ValueError(f"MIC-TJU submitted runs 1 to 5, got run={run!r}.")
    shared: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}

    def fisher() -> tuple[str, Any]:
        return "fisher", FisherVectorEncoder(n_components=n_components, **shared)

    motion = [
        ("decoder", VideoDecoder()),
        ("tracks", DenseTrajectories(seeding="salient", frame_rate=None, track_steps=15)),
        ("pca", DescriptorPCA(**shared)),
        fisher(),
    ]
    appearance = [
        ("decoder", VideoDecoder()),
        ("sampler", FrameSampler(step_frames=60)),
        ("sift", DenseSIFT()),
        ("root", SignedSqrt()),
        ("pca", DescriptorPCA(**shared)),
        fisher(),
    ]
    # The encoders spread the work. Left at None, a Dask search would also split every union.
    early = FeatureUnion(
        [("motion", Pipeline(motion)), ("appearance", Pipeline(appearance))], n_jobs=1
    )
    features = {
        "motion": motion,
        "appearance": appearance,
        "video": [("features", early)],
        "audio": [("decoder", AudioDecoder()), ("mfcc", MFCC()), fisher()],
    }
    weights = MICTJU_RUNS[run]
    branches = [(b, Pipeline([*features[b], ("svm", LinearSVM(C=MICTJU_C))])) for b in weights]
    fusion = LateFusionClassifier(
        branches=branches, weights=dict(weights), probability=probability, random_state=random_state
    )
    return Pipeline([("fusion", fusion)])


def make_nikon_pipeline(
    *,
    n_shots: int = 3,
    n_frames: int = 3,
    probability: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Pipeline:
    """Build Nikon's event classifier (TRECVID MED 2010), which looks at a few keyframes.

    Shots come from the space-time image, and Key-(M,N) picks frames from the longest. SIFT at
    their interest points becomes a histogram of 1,000 words, with one SVM per event. Our copy
    of the paper stops before the classifier, so the chi-square kernel is our choice.

    Parameters
    ----------
    n_shots, n_frames : int, default=3
        The paper's M and N: how many of the longest shots, and how many frames from each.
    probability : bool, default=False
        Calibrate ``predict_proba`` on out-of-fold scores.
    random_state : int, default=0
    n_jobs : int, default=None
        Videos to read at once. -1 uses every core.

    Returns
    -------
    Pipeline
        With the steps ``decoder``, ``shots``, ``keyframes``, ``sift``, ``words`` and ``svm``.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> ed.make_nikon_pipeline(n_shots=1)["keyframes"]
    KeyframeSelector(n_shots=1)
    """
    steps = [
        ("decoder", VideoDecoder()),
        ("shots", SpaceTimeShotSegmenter()),
        ("keyframes", KeyframeSelector(n_shots=n_shots, n_frames=n_frames)),
        ("sift", KeypointSIFT()),
        ("words", BagOfWordsEncoder(random_state=random_state, n_jobs=n_jobs)),
        ("svm", Chi2SVM(probability=probability, random_state=random_state)),
    ]
    return Pipeline(steps)
