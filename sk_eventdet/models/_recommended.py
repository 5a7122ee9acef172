"""The recommended classifier."""

from typing import Any

from sklearn.pipeline import Pipeline

from ..descriptors import MFCC, DenseSIFT, DenseTrajectories
from ..encoding import DescriptorPCA, FisherVectorEncoder, SignedSqrt
from ..media import AudioDecoder, VideoDecoder
from ..shots import FrameSampler
from ._fusion import LateFusionClassifier
from ._linear_svm import LinearSVM


def make_event_classifier(*, random_state: int = 0, n_jobs: int | None = None) -> Any:
    """Build a classifier that fuses motion, appearance and sound with learned weights."""
    shared: dict[str, Any] = {"random_state": random_state, "n_jobs": n_jobs}

    def head(n_components: int) -> list[tuple[str, Any]]:
        fisher = FisherVectorEncoder(n_components=n_components, max_samples=32_000, **shared)
        return [("fisher", fisher), ("svm", LinearSVM())]

    def pca() -> tuple[str, Any]:
        return "pca", DescriptorPCA(max_samples=32_000, **shared)

    motion = [("decoder", VideoDecoder()), ("tracks", DenseTrajectories()), pca(), *head(64)]
    appearance = [
        ("decoder", VideoDecoder()),
        ("sampler", FrameSampler(step_seconds=1)),
        ("sift", DenseSIFT(max_per_frame=1000)),
        ("root", SignedSqrt()),
        pca(),
        *head(32),
    ]
    audio = [("decoder", AudioDecoder()), ("mfcc", MFCC()), *head(16)]
    branches = {"motion": motion, "appearance": appearance, "audio": audio}
    return LateFusionClassifier(
        [(name, Pipeline(steps)) for name, steps in branches.items()], weights="learn"
    )
