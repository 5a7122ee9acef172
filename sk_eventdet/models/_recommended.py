"""The recommended classifier."""

import os
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..descriptors import MFCC, DenseSIFT, DenseTrajectories, FrameEmbedding
from ..encoding import DescriptorPCA, FisherVectorEncoder, MeanPooling, SignedSqrt
from ..media import AudioDecoder, VideoDecoder
from ..shots import FrameSampler
from ._fusion import LateFusionClassifier
from ._linear_svm import LinearSVM

# Descriptors per Gaussian: the fewest that it may rest on, and as many as are worth sampling.
MIN_SUPPORT, FULL_SUPPORT = 100, 250
PCA_SAMPLES = 16_000


def make_event_classifier(
    *,
    embedding: str | os.PathLike[str] | FrameEmbedding | None = None,
    background: Any = "auto",
    max_bytes: float = 1e9,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> LateFusionClassifier:
    """Build the recommended classifier of clips, which fuses motion, appearance and sound.

    Each branch ends in Fisher vectors and a linear SVM. Inner folds, which keep each clip's
    ``group`` together, give the branches their weights and calibrate the probabilities. A branch
    that earns no weight is dropped. A clip much longer than those in training is scored by its
    most eventful window.

    Parameters
    ----------
    embedding : str, path or FrameEmbedding, default=None
        Adds a branch on a pretrained image model: a hub name such as "facebook/dinov2-small", a
        folder, or the step itself. Needs the extra ``deep``. By default nothing is downloaded.
    background : label, None or "auto", default="auto"
        The class that means "no event". "auto" tells it by its name, such as "normal",
        "no_fight" or 0. Without one, long clips are scored whole.
    max_bytes : float, default=1e9
        Vocabularies shrink so that a branch's training rows fit in this much memory.
    random_state : int, default=0
        Seeds the samples, the vocabularies and the inner folds.
    n_jobs : int, default=None
        Videos, or blocks of one video, to read at once. -1 uses every core.

    Returns
    -------
    LateFusionClassifier
        With the branches "motion", "appearance", "audio" and, if asked for, "embedding".

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> model = ed.make_event_classifier().set_params(audio="drop", motion__svm__C=10)
    >>> list(model.get_params()["motion"].named_steps)
    ['decoder', 'tracks', 'pca', 'fisher', 'svm']
    """

    def pca() -> DescriptorPCA:
        return DescriptorPCA(max_samples=PCA_SAMPLES, random_state=random_state, n_jobs=n_jobs)

    def fisher(n_components: int, **options: Any) -> FisherVectorEncoder:
        return FisherVectorEncoder(
            n_components=n_components,
            min_support=MIN_SUPPORT,
            max_bytes=max_bytes,
            max_samples=FULL_SUPPORT * n_components,
            random_state=random_state,
            n_jobs=n_jobs,
            **options,
        )

    branches = {
        "motion": _branch(
            decoder=VideoDecoder(), tracks=DenseTrajectories(), pca=pca(), fisher=fisher(64)
        ),
        "appearance": _branch(
            decoder=VideoDecoder(),
            sampler=FrameSampler(step_seconds=0.5),
            sift=DenseSIFT(patch_pixels=12, step_pixels=6, max_per_frame=1200),
            root=SignedSqrt(),
            pca=pca(),
            fisher=fisher(32, rate_weight=0),
        ),
        "audio": _branch(
            decoder=AudioDecoder(), mfcc=MFCC(), fisher=fisher(32, variance_floor=0.8)
        ),
    }
    if embedding is not None:
        is_step = isinstance(embedding, FrameEmbedding)
        branches["embedding"] = _branch(
            decoder=VideoDecoder(),
            sampler=FrameSampler(step_seconds=1),
            network=clone(embedding) if is_step else FrameEmbedding(model=embedding),
            pooling=MeanPooling(n_jobs=n_jobs),
        )
    return LateFusionClassifier(
        list(branches.items()),
        weights="learn",
        background=background,
        window="auto",
        random_state=random_state,
    )


def _branch(**steps: Any) -> Pipeline:
    return Pipeline([*steps.items(), ("svm", LinearSVM())])
