"""Reading a caller's open file from several places at once."""

import io
import uuid
from typing import Any, BinaryIO

from ._shared import process_lock

# One lock for all, since several clips may wrap the same file.
_POSITION_LOCK = process_lock()


class Upload:
    """A seekable binary file that belongs to the caller. It is never closed here."""

    def __init__(self, file: BinaryIO) -> None:
        if isinstance(file, io.TextIOBase) or not file.seekable():
            raise TypeError(
                f"A video in a file object must be binary and seekable, got {file!r}. "
                "Open it with 'rb', or pass its bytes."
            )
        self.file = file
        self.token = uuid.uuid4().hex
        with _POSITION_LOCK:
            file.seek(0, io.SEEK_END)
            self.size = file.tell()

    def __reduce__(self) -> tuple[Any, ...]:
        return Upload, (io.BytesIO(self.open().read()),)

    def open(self) -> BinaryIO:
        """Return a view with a position of its own."""
        return io.BufferedReader(_View(self))


class _View(io.RawIOBase):
    def __init__(self, upload: Upload) -> None:
        self.upload, self.position = upload, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.upload.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        with _POSITION_LOCK:
            self.upload.file.seek(self.position)
            data = self.upload.file.read(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
