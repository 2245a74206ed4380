"""Save frames as a scanner would, to test and time reading."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

from CIMTAnalysisLib.clip import Clip, Picture, Spacing
from CIMTAnalysisLib.clip.dicom_calibration import CENTIMETRES, SPATIAL_2D, TISSUE
from CIMTAnalysisLib.clip.dicom_header import FRAME_TIME_TAG

Corners = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels; the last two are exclusive."""

SPATIAL_WAVEFORM, ECG_TRACE, SECONDS = 4, 10, 4
ECG_SECONDS_PER_PX = 0.005


def write_dicom(
    path: Path,
    frames: Sequence[Picture] | Picture,
    spacing_mm: Spacing | None = None,
    *,
    frame_rate_hz: float | None = None,
    jpeg_quality: int | None = 95,
    tissue_px: Corners | None = None,
    ecg_px: Corners | None = None,
    r_wave_frames: Sequence[int] = (),
    tags: Mapping[str, Any] | None = None,
) -> Path:
    """Write grey or RGB frames as an ultrasound cine, or as a still if there is one.

    Without `jpeg_quality` the pixels are stored raw. `tags` sets further attributes by keyword, and comes last.
    """
    height, width = frames[0].shape[:2]
    dataset = _image(frames, jpeg_quality)
    regions = []
    if spacing_mm is not None:
        steps_cm = (spacing_mm[0] / 10, spacing_mm[1] / 10)
        corners = tissue_px or (0, 0, width, height)
        regions.append(_region(corners, SPATIAL_2D, TISSUE, (CENTIMETRES, CENTIMETRES), steps_cm))
    if ecg_px is not None:
        regions.append(_region(ecg_px, SPATIAL_WAVEFORM, ECG_TRACE, (SECONDS, 0), (ECG_SECONDS_PER_PX, 0.0)))
    if regions:
        dataset.SequenceOfUltrasoundRegions = regions
    if frame_rate_hz is not None:
        dataset.FrameIncrementPointer = FRAME_TIME_TAG
        dataset.FrameTime = f"{1000 / frame_rate_hz:.6f}"
        if len(r_wave_frames):
            dataset.RWaveTimeVector = [1000 * float(frame) / frame_rate_hz for frame in r_wave_frames]
    for keyword, value in (tags or {}).items():
        setattr(dataset, keyword, value)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_clip(path: Path, clip: Clip, **options: Any) -> Path:
    """Write a clip with its own spacing, frame rate and colour; `options` are those of `write_dicom`."""
    frames = clip.frames if clip.colour is None else [clip.colour(index) for index in range(clip.frame_count)]
    return write_dicom(path, frames, **{"spacing_mm": clip.spacing_mm, "frame_rate_hz": clip.frame_rate_hz, **options})


def _image(frames: Sequence[Picture] | Picture, jpeg_quality: int | None) -> Dataset:
    colour, cine = frames[0].ndim == 3, len(frames) > 1
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage if cine else uid.UltrasoundImageStorage
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID, dataset.StudyInstanceUID = (uid.generate_uid() for _ in range(3))
    dataset.Modality, dataset.Manufacturer, dataset.ManufacturerModelName = "US", "CIMTAnalysis", "Simulator"
    dataset.Rows, dataset.Columns = frames[0].shape[:2]
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation = 8, 8, 7, 0
    dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 1, "MONOCHROME2"
    if cine:
        dataset.NumberOfFrames = len(frames)
    if colour:
        dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, 0
        dataset.PhotometricInterpretation = "RGB" if jpeg_quality is None else "YBR_FULL_422"
    if jpeg_quality is None:
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
        dataset.add_new("PixelData", "OB", np.asarray(frames).tobytes())
    else:
        dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        dataset.add_new("PixelData", "OB", encapsulate([_jpeg(frame, jpeg_quality) for frame in frames]))
    return dataset


def _jpeg(frame: Picture, quality: int) -> bytes:
    buffer = BytesIO()
    Image.fromarray(frame).save(buffer, "JPEG", quality=quality, subsampling="4:2:2" if frame.ndim == 3 else 0)
    return buffer.getvalue()


def _region(corners: Corners, layout: int, content: int, units: tuple[int, int], steps: tuple[float, float]) -> Dataset:
    region = Dataset()
    region.RegionSpatialFormat, region.RegionDataType, region.RegionFlags = layout, content, 0
    region.RegionLocationMinX0, region.RegionLocationMinY0 = corners[:2]
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = corners[2] - 1, corners[3] - 1
    region.PhysicalUnitsXDirection, region.PhysicalUnitsYDirection = units
    region.PhysicalDeltaX, region.PhysicalDeltaY = steps
    return region
