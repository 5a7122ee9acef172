"""The error for a file that cannot be used."""

from .._public import public


@public
class MediaError(ValueError):
    """A file is missing, is no video or sound, or does not hold what its clip asks for.

    The message names each such file with its cause.

    Examples
    --------
    >>> from sk_eventdet import MediaError, VideoDecoder
    >>> try:
    ...     VideoDecoder().transform(["missing.mp4"])
    ... except MediaError as error:
    ...     print("missing.mp4" in str(error))
    True
    """
