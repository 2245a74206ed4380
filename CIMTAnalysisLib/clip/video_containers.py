"""The containers that video comes in: how each is recognised, and whether a file of it is complete.

FFmpeg decodes as much of a cut-off file as it can and reports nothing, and a header's frame count is often wrong in
sound files. So completeness is judged here, from the lengths in bytes that the container gives its own parts.

Only the containers listed here reach FFmpeg. It would also open playlists, which name other files and addresses.
"""

import re
import struct
from collections.abc import Callable
from io import SEEK_END
from typing import BinaryIO, NamedTuple

SIGNATURE_BYTES = 512
_UNKNOWN_RIFF_LENGTHS = (0, 2**32 - 1)
"""A recorder that cannot seek, such as one that writes to a pipe, leaves one of these."""
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
"""The ID of the element that holds the whole video."""
_ASF_HEADER, _ASF_DATA = b"\x30\x26\xb2\x75", b"\x36\x26\xb2\x75"


def _walk(file: BinaryIO, length_of: Callable[[bytes], int | None]) -> bool:
    """Step from each part of the file to the next, and return whether the last one ends within the file.

    `length_of` takes a part's first bytes. It returns None for bytes that are not a part, since some recorders
    append their own data.
    """
    position, size = 0, file.seek(0, SEEK_END)
    while position < size:
        file.seek(position)
        try:
            length = length_of(file.read(SIGNATURE_BYTES))
        except (struct.error, IndexError):
            return False
        if not length:
            return True
        position += length
    return position == size


def _avi_is_complete(file: BinaryIO) -> bool:
    size = file.seek(0, SEEK_END)

    def length_of(start: bytes) -> int | None:
        if not re.match(rb"RIFF|LIST|JUNK|idx1|ix\d\d|\d\d[a-z]{2}", start):
            return None
        kind, length = struct.unpack_from("<4sI", start)
        if kind in (b"RIFF", b"LIST") and length in _UNKNOWN_RIFF_LENGTHS:
            return 12  # Step into the list, and check its chunks one by one.
        # Some writers count the eight bytes in front of the length, and some leave out the last byte of padding.
        return size if kind == b"RIFF" and length in (size, size - 8) else 8 + length + length % 2

    return _walk(file, length_of)


def _mp4_is_complete(file: BinaryIO) -> bool:
    boxes = []

    def length_of(start: bytes) -> int | None:
        if not re.match(rb".{4}[a-z][a-z0-9 ]{3}", start, re.DOTALL | re.IGNORECASE):
            return None
        length, kind = struct.unpack_from(">I4s", start)
        boxes.append(kind)
        return struct.unpack_from(">8xQ", start)[0] if length == 1 else length

    ends_well = _walk(file, length_of) or boxes[-1] not in (b"moov", b"moof", b"mdat")
    # The frames' index, moov, is often written last. A moof is the index of the frames that follow it.
    return ends_well and b"moov" in boxes and b"mdat" in boxes and boxes[-1] != b"moof"


def _asf_length(start: bytes) -> int | None:
    return struct.unpack_from("<16xQ", start)[0] if start.startswith((_ASF_HEADER, _ASF_DATA)) else None


def _matroska_is_complete(file: BinaryIO) -> bool:
    elements: set[bytes] = set()

    def length_of(start: bytes) -> int | None:
        # An element's ID and its length each take one more byte for every leading zero bit.
        id_bytes = 9 - start[0].bit_length()
        if _MATROSKA_SEGMENT in elements or id_bytes > 4 or (length_bytes := 9 - start[id_bytes].bit_length()) > 8:
            return None
        unknown = 2 ** (7 * length_bytes) - 1
        length = int.from_bytes(start[id_bytes : id_bytes + length_bytes]) & unknown
        if length == unknown:
            return id_bytes + length_bytes  # A live recording leaves lengths unknown. Step into the element.
        elements.add(start[:id_bytes])
        return id_bytes + length_bytes + length

    return _walk(file, length_of)


def _program_stream_length(start: bytes) -> int | None:
    if not start.startswith(b"\x00\x00\x01") or start[3] < 0xBA:
        return None
    if start[3] == 0xBA:  # The header of a pack, in MPEG-2 or in MPEG-1.
        return 14 + start[13] % 8 if start[4] >> 6 == 1 else 12
    return 6 + struct.unpack_from(">4xH", start)[0]


def _transport_stream_is_complete(file: BinaryIO) -> bool:
    """Each packet has 188 bytes and starts with a G. In MTS files, a time stamp of 4 bytes precedes it."""
    file.seek(0)
    packet_bytes = 188 if file.read(189)[::188] == b"GG" else 192
    size = file.seek(0, SEEK_END)
    file.seek(size - 188)
    return size % packet_bytes == 0 and file.read(1) == b"G"


def _flash_length(start: bytes) -> int | None:
    if start.startswith(b"FLV"):
        return 13
    return 15 + int.from_bytes(start[1:4]) if start[0] in (8, 9, 18) else None


def _ogg_length(start: bytes) -> int | None:
    return 27 + start[26] + sum(start[27 : 27 + start[26]]) if start.startswith(b"OggS") else None


def _mxf_length(start: bytes) -> int | None:
    if not start.startswith(b"\x06\x0e\x2b\x34"):
        return None
    length_bytes = start[16] - 128
    return 17 + (start[16] if length_bytes < 0 else length_bytes + int.from_bytes(start[17 : 17 + length_bytes]))


def _gif_is_complete(file: BinaryIO) -> bool:
    file.seek(-2, SEEK_END)
    return file.read() == b"\x00;"


class Container(NamedTuple):
    signature: bytes
    """A pattern for the first bytes of a file."""
    is_complete: Callable[[BinaryIO], bool] = lambda _: True
    has_times: bool = True
    """False if the file stores no frame rate of the recording. FFmpeg then makes one up."""


CONTAINERS = {
    "AVI": Container(rb"RIFF.{4}AVI ", _avi_is_complete),
    # HEIC and AVIF photographs are built of the same boxes.
    "MP4, MOV": Container(rb".{4}(ftyp(?!hei|mif1|avif)|styp|moov|mdat|wide|free|skip|pnot)", _mp4_is_complete),
    "WMV": Container(re.escape(_ASF_HEADER), lambda file: _walk(file, _asf_length)),
    "MKV, WebM": Container(rb"\x1a\x45\xdf\xa3", _matroska_is_complete),
    "MPG, VOB": Container(rb"\x00\x00\x01\xba", lambda file: _walk(file, _program_stream_length)),
    "TS, MTS": Container(
        rb"(G[\x00-\x1f\x40-\x5f].{186}){2}G|(.{4}G[\x00-\x1f\x40-\x5f].{186}){2}.{4}G", _transport_stream_is_complete
    ),
    "FLV": Container(rb"FLV\x01", lambda file: _walk(file, _flash_length)),
    "Ogg": Container(rb"OggS\x00", lambda file: _walk(file, _ogg_length)),
    "MXF": Container(rb"\x06\x0e\x2b\x34\x02\x05", lambda file: _walk(file, _mxf_length)),
    "GIF": Container(rb"GIF8[79]a", _gif_is_complete, has_times=False),
    "DV, IVF, NUT, RealMedia, Y4M": Container(rb"\x1f\x07\x00[\x3f\xbf]|DKIF|nut/multimedia|\.RMF\x00|YUV4MPEG2 "),
    "MPEG, H.264 or HEVC without a container": Container(
        rb"\x00\x00\x01[\xb0\xb3]|\x00?\x00\x00\x01([\x06\x09\x27\x47\x67]|[\x40\x46]\x01)", has_times=False
    ),
}
VIDEO_SIGNATURE = b"|".join(container.signature for container in CONTAINERS.values())


def container_of(file: BinaryIO) -> Container | None:
    file.seek(0)
    start = file.read(SIGNATURE_BYTES)
    return next((one for one in CONTAINERS.values() if re.match(one.signature, start, re.DOTALL)), None)
