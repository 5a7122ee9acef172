"""The signed square root of descriptor values."""

import numpy as np

from .._public import public
from ..streams import DescriptorStream, Parts, StreamStep


@public
class SignedSqrt(StreamStep):
    """Replace each descriptor value x by sign(x) * sqrt(abs(x)), as MIC-TJU does before PCA.

    It suits histograms such as SIFT. The parts of `DenseTrajectories` are rooted already.

    Examples
    --------
    >>> import sk_eventdet as ed
    >>> row = ed.DescriptorStream.from_arrays([[4, -9]])
    >>> next(ed.SignedSqrt().transform([row])[0, 0].chunks()).parts["values"]
    array([[ 2., -3.]], dtype=float32)
    """

    _takes = DescriptorStream

    def _transform_stream(self, stream: DescriptorStream) -> DescriptorStream:
        return stream.mapped(self._operation(_signed_roots))


def _signed_roots(parts: Parts) -> Parts:
    roots = {name: np.abs(values) for name, values in parts.items()}
    for name, root in roots.items():
        np.copysign(np.sqrt(root, out=root), parts[name], out=root)
    return roots
