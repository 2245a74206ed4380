"""Decoding DICOM frames one at a time, so that neither the file nor its colour is ever held whole."""

import math
import zlib
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from CIMTAnalysisLib.clip.dicom_file import DEFLATED_FRAMES, UNCOMPRESSED_FRAMES, Extent, PixelData, is_subsampled
from CIMTAnalysisLib.clip.grey import Frame, to_grey, to_rgb
from CIMTAnalysisLib.clip.limits import damaged, refusing_damage
from CIMTAnalysisLib.clip.model import Picture
from CIMTAnalysisLib.errors import CimtError

JPEG_XL = tuple(f"1.2.840.10008.1.2.4.{number}" for number in (110, 111, 112))
CODECS: dict[Any, str] = {
    **dict.fromkeys((*uid.UncompressedTransferSyntaxes, UNCOMPRESSED_FRAMES, DEFLATED_FRAMES), "none"),
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls"),
    **dict.fromkeys(
        (uid.JPEG2000, uid.JPEG2000Lossless, uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL), "jpeg2k"
    ),
    **dict.fromkeys(JPEG_XL, "jpegxl"),
    uid.RLELossless: "dicomrle",
}
"""Each transfer syntax's codec in imagecodecs. The one called jpeg8 also reads 12-bit and lossless JPEG."""
START_OF_SCAN, END_OF_JPEG = b"\xff\xda", b"\xff\xd9"
GREY_MODELS = ("MONOCHROME1", "MONOCHROME2")
YCBCR_MODELS = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422", "YBR_PARTIAL_420")
RGB_MODELS = ("RGB", "YBR_RCT", "YBR_ICT", "XYB")
"""The decoders of JPEG 2000 and JPEG XL turn the last three into RGB themselves."""
# A screen that is mostly grey has a mean difference between its channels of a few levels, and a tinted one of about
# 30. Read in the wrong colour model, it turns green or purple, and the difference is about 100 or more.
# A header is overruled only if the other colour model makes the picture this many times greyer.
GREYER_BY = 3
# The partial range puts black at 16 and white at 235. Compression leaves hardly a pixel below this level.
BELOW_PARTIAL_BLACK = 8
TO_FULL_RANGE = np.rint((np.arange(256) - 16) * 255 / 219).clip(0, 255).astype(np.uint8)


def check_supported(tags: Dataset) -> None:
    syntax = tags.file_meta.TransferSyntaxUID
    if syntax not in CODECS:
        what = f"the transfer syntax {syntax.name if syntax.is_valid else 'that it names'}"
    elif tags.PhotometricInterpretation not in (*GREY_MODELS, "PALETTE COLOR", *YCBCR_MODELS, *RGB_MODELS):
        what = "this colour model"
    else:
        return
    raise CimtError(f"DICOM with {what} cannot be read. Export it uncompressed or as JPEG.", "unsupported")


class FrameDecoder:
    """Gives any frame of a file in grey or in colour.

    Exporters often name the wrong colour model, so the header's is checked against the middle frame.
    """

    def __init__(self, tags: Dataset, pixels: PixelData, extents: list[list[Extent]]) -> None:
        self._tags, self._pixels, self._extents = tags, pixels, extents
        self._syntax, model = tags.file_meta.TransferSyntaxUID, tags.PhotometricInterpretation
        self._shape = (tags.Rows, tags.Columns, *[tags.SamplesPerPixel] * (tags.SamplesPerPixel > 1))
        self._palette = self._grey_palette = None
        self._is_partial_range = False
        middle = len(extents) // 2
        if model == "PALETTE COLOR":
            indices = np.arange(2**tags.BitsAllocated, dtype=np.uint8 if tags.BitsAllocated == 8 else np.uint16)
            palette = to_rgb(apply_color_lut(indices[None], tags))
            self._palette, self._grey_palette = palette[0], to_grey([palette])[0, 0]
        self._is_ycbcr = tags.SamplesPerPixel == 3 and _is_ycbcr(self._stored(middle), stated=model in YCBCR_MODELS)
        # The decoder of lossy JPEG converts colour itself, and skips the chroma if only grey is wanted.
        self._decoder_converts = self._is_ycbcr and self._syntax == uid.JPEGBaseline8Bit
        if model.startswith("YBR_PARTIAL") and tags.BitsAllocated == 8:
            self._is_partial_range = bool(np.percentile(self.luminance(middle), 1) >= BELOW_PARTIAL_BLACK)

    def luminance(self, index: int) -> Frame:
        """A frame in grey where that is cheaper than colour, and otherwise in RGB."""
        frame = self._stored(index, "GRAY" if self._decoder_converts else None)
        if self._grey_palette is not None:
            return self._grey_palette.take(frame)
        return self._in_full_range(frame[..., 0] if self._is_ycbcr and frame.ndim == 3 else frame)

    def rgb(self, index: int) -> Picture:
        with refusing_damage():
            if self._decoder_converts:
                return self._in_full_range(self._stored(index, "RGB"))
            frame = self._stored(index)
            if self._palette is not None:
                return self._palette.take(frame, axis=0)
            return self._in_full_range(_ycbcr_to_rgb(frame) if self._is_ycbcr else to_rgb(frame))

    def _in_full_range(self, frame: Frame) -> Frame:
        return TO_FULL_RANGE.take(frame) if self._is_partial_range else frame

    def _stored(self, index: int, converted_to: str | None = None) -> Frame:
        """A frame's values as they were stored, unless a JPEG's YCbCr is to be converted to "GRAY" or "RGB"."""
        data, tags, codec = self._pixels.joined(self._extents[index]), self._tags, CODECS[self._syntax]
        if codec == "none":
            return self._uncompressed(data)
        # libjpeg would fill the rest of a frame that is cut off with grey.
        if codec == "jpeg8" and data.rfind(END_OF_JPEG) < data.find(START_OF_SCAN):
            raise damaged(f"frame {index} is cut off")
        import imagecodecs

        decode, size = getattr(imagecodecs, f"{codec}_decode"), math.prod(self._shape)
        if codec == "dicomrle":
            stored = np.dtype(f"u{tags.BitsAllocated // 8}")
            planes = np.frombuffer(decode(data, stored, out=bytearray(size * stored.itemsize)), stored)
            frame = np.moveaxis(planes.reshape(-1, *self._shape[:2]), 0, -1).reshape(self._shape)
        else:
            # Asking for the same colour space on both sides stops libjpeg from converting.
            spaces = {"colorspace": "YCbCr" if converted_to else "RGB", "outcolorspace": converted_to or "RGB"}
            keep = spaces if codec == "jpeg8" and len(self._shape) == 3 else {}
            # A frame that claims to be larger than the header says does not fit this buffer, and is not decoded.
            frame = decode(data, out=np.empty(2 * size, np.uint8).data, **keep)
        if frame.shape != self._shape[: 2 if converted_to == "GRAY" else None]:
            raise _wrong_size(index)
        unused_bits = 8 * frame.itemsize - tags.BitsStored
        if tags.get("PixelRepresentation"):
            frame = frame.view(f"i{frame.itemsize}")
        return frame << unused_bits >> unused_bits if unused_bits > 0 else frame

    def _uncompressed(self, data: bytes) -> Frame:
        options = as_pixel_options(self._tags, number_of_frames=1, pixel_keyword="PixelData", pixel_vr=self._pixels.vr)
        options.setdefault("planar_configuration", 0)
        if len(self._shape) == 3:
            options["photometric_interpretation"] = "YBR_FULL_422" if is_subsampled(self._tags, self._pixels) else "RGB"
        if self._syntax == DEFLATED_FRAMES:
            data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(
                data, math.prod(self._shape) * self._tags.BitsAllocated // 8
            )
        syntax = uid.ExplicitVRBigEndian if self._syntax == uid.ExplicitVRBigEndian else uid.ExplicitVRLittleEndian
        return get_decoder(syntax).as_array(data, raw=True, **options)[0]


def _wrong_size(index: int) -> CimtError:
    return damaged(f"frame {index} differs in size from what its header says")


def _ycbcr_to_rgb(frame: Frame) -> Picture:
    return to_rgb(cv2.cvtColor(to_rgb(frame)[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB))


def _mean_chroma(frame: Frame) -> float:
    return float(np.ptp(to_rgb(frame), axis=2).mean())


def _is_ycbcr(frame: Frame, stated: bool) -> bool:
    """Whether three channels are luminance and chroma rather than RGB. An ultrasound screen is mostly grey."""
    sample = frame[::8, ::8]
    as_rgb, as_ycbcr = _mean_chroma(sample), _mean_chroma(_ycbcr_to_rgb(sample))
    return as_ycbcr <= GREYER_BY * as_rgb if stated else GREYER_BY * as_ycbcr < as_rgb
