from ._dense_sift import DenseSIFT as DenseSIFT
from ._embedding import FrameEmbedding as FrameEmbedding
from ._keypoint_sift import KeypointSIFT as KeypointSIFT
from ._mfcc import MFCC as MFCC
from ._trajectories import DenseTrajectories as DenseTrajectories
from ._trajectories import trace_tracks as trace_tracks
