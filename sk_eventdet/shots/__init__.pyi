from ._detect import detect_shots as detect_shots
from ._histogram import HistogramShotSegmenter as HistogramShotSegmenter
from ._keyframes import KeyframeSelector as KeyframeSelector
from ._sampler import FrameSampler as FrameSampler
from ._segmenter import ShotSegmenter as ShotSegmenter
from ._space_time import SpaceTimeShotSegmenter as SpaceTimeShotSegmenter
