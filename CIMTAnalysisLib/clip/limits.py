"""How large a clip may be, and the errors that all readers share."""

import errno
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from CIMTAnalysisLib.errors import CimtError

MAX_FRAMES = 10_000
MAX_SIDE_PX = 4096
MAX_DECODED_BYTES = 4 * 2**30


def check_limits(frame_count: int, size_px: tuple[int, int], bytes_per_pixel: int = 1) -> None:
    """Refuse a clip whose header states a size past the limits, before anything is decoded."""
    width, height = size_px
    if min(frame_count, width, height) < 1:
        raise damaged(f"it claims {frame_count} frames of {width} x {height} pixels")
    if frame_count > MAX_FRAMES:
        raise too_large(f"it has {frame_count:,} frames and the limit is {MAX_FRAMES:,}")
    if max(size_px) > MAX_SIDE_PX:
        raise too_large(f"it is {width} x {height} pixels and the limit is {MAX_SIDE_PX} per side")
    if (decoded := frame_count * width * height * bytes_per_pixel) > MAX_DECODED_BYTES:
        raise too_large(f"it decodes to {decoded / 2**30:.1f} GiB and the limit is {MAX_DECODED_BYTES // 2**30} GiB")


def too_large(cause: str) -> CimtError:
    return CimtError(f"The clip is too large: {cause}. Export a shorter or smaller one.", "too_large")


def damaged(cause: str) -> CimtError:
    return CimtError(f"The file is damaged or incomplete: {cause}. Copy or export it again.", "damaged")


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Turn whatever a decoder raises on bad bytes into a `CimtError`.

    The decoders' own words are left out, warnings included, since they may quote a header and so a patient's name.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except CimtError:
        raise
    except MemoryError as error:
        raise too_large("it does not fit in this computer's free memory") from error
    except FileNotFoundError as error:
        raise CimtError("There is no such file or folder. Check the path.", "missing") from error
    except ImportError as error:
        raise CimtError(f"Reading this file needs the package {error.name}. Install it.", "unsupported") from error
    except Exception as error:
        # A decoder also raises OSError on bad bytes: without an error number, or with EINVAL from a bad offset.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise CimtError(f"The file cannot be read: {error.strerror}.", "unreadable") from error
        raise damaged(f"it cannot be decoded ({type(error).__name__})") from error
