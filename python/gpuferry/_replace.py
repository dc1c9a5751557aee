"""Replaces a file in one step, so that a crash or a full disk leaves the old one whole."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
from pathlib import Path


def _mode_to_keep(target: Path) -> int | None:
    """Refuses what a rename must not take the place of, such as /dev/null."""
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
    if not stat.S_ISREG(mode):
        raise OSError(f"cannot replace {str(target)!r}: it is a pipe or a device, not a file")
    return stat.S_IMODE(mode) & 0o777


def _flush_folder(folder: Path) -> None:
    """A folder may be writable but not readable, and some file systems cannot flush one."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise


class Replacement:
    """A hidden file beside `target`. Call `discard` in the end, even after `commit`."""

    def __init__(self, target: Path) -> None:
        self._target = target
        self._mode = _mode_to_keep(target)
        self._path = target.with_name(f".gpuferry-{os.urandom(8).hex()}.tmp")
        mode = 0o666 if self._mode is None else self._mode
        try:
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        except OSError as error:
            raise self.naming_target(error) from None
        self.file = open(descriptor, "wb", buffering=0)  # noqa: SIM115

    def write(self, data: bytes | memoryview) -> None:
        done = 0
        while done < len(data):
            with memoryview(data)[done:] as rest:
                try:
                    done += os.write(self.file.fileno(), rest)
                except OSError as error:
                    raise self.naming_target(error) from None

    def naming_target(self, error: OSError) -> OSError:
        """The caller knows nothing of the hidden file. The library's own errors have no errno."""
        if error.errno is None:
            return type(error)(str(error).replace(self._path.name, self._target.name))
        return OSError(error.errno, error.strerror, str(self._target))

    def commit(self) -> None:
        if self._mode is not None:  # the umask may have narrowed it
            with contextlib.suppress(OSError):  # not every file system has modes
                os.fchmod(self.file.fileno(), self._mode)
        os.fsync(self.file.fileno())
        self.file.close()
        os.replace(self._path, self._target)
        _flush_folder(self._target.parent)

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self.file.close()
        with contextlib.suppress(OSError):
            self._path.unlink()
