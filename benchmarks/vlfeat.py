"""The parts of VLFeat that serve as peers, called through ctypes (Debian: libvlfeat-dev)."""

import ctypes.util
from ctypes import CDLL, POINTER, Structure, c_double, c_float, c_int, c_size_t, c_void_p

import numpy as np

FLOAT, IMPROVED = 1, 3


class DenseSiftFilter(Structure):
    """The start of VLFeat's structure. Its accessors are inline, so the library has none."""

    _fields_ = (
        ("size_and_step", c_int * 4),
        ("bounds", c_int * 4),
        ("geometry", c_int * 5),
        ("flat_window", c_int),
        ("window_size", c_double),
        ("shape", c_int * 2),
        ("keypoints", c_void_p),
        ("descriptors", POINTER(c_float)),
    )


def load() -> CDLL | None:
    """Return the library, or None where it is not installed."""
    if not (name := ctypes.util.find_library("vl")):
        return None
    library = CDLL(name)
    library.vl_dsift_new_basic.restype = POINTER(DenseSiftFilter)
    return library


def dense_sift(library: CDLL, image: np.ndarray, *, cell: int, step: int) -> np.ndarray:
    """Describe a float32 image in VLFeat's fastest mode, the flat window."""
    height, width = image.shape
    # VLFeat's bounds hold the centres of cells, and ours whole patches.
    near, far = (cell + 1) // 2, cell // 2 + 1
    handle = library.vl_dsift_new_basic(width, height, step, cell)
    sift = handle.contents
    sift.bounds[:] = near, near, width - far, height - far
    sift.flat_window = 1
    library._vl_dsift_update_buffers(handle)
    library.vl_dsift_process(handle, image.ctypes)
    values = np.ctypeslib.as_array(sift.descriptors, tuple(sift.shape)).copy()
    library.vl_dsift_delete(handle)
    return values


def fisher_vector(library: CDLL, X: np.ndarray, mixture: tuple) -> np.ndarray:
    """Encode float32 rows as one improved Fisher vector."""
    weights, means, variances = mixture
    vector = np.empty(2 * means.size, dtype=np.float32)
    n_components, n_features = map(c_size_t, means.shape)
    model = means.ctypes, n_features, n_components, variances.ctypes, weights.ctypes
    library.vl_fisher_encode(vector.ctypes, FLOAT, *model, X.ctypes, c_size_t(len(X)), IMPROVED)
    return vector
