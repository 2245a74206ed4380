"""Small frames, saved in each format that can be read."""

import cv2
import imagecodecs
import numpy as np
import pydicom
import SimpleITK as sitk
from PIL import Image
from pydicom.encaps import encapsulate
from support.dicom_writer import write_dicom

SPACING_MM = (0.06, 0.05)
JPEG_XL_LOSSLESS = "1.2.840.10008.1.2.4.110"


def smooth_frames(count=6, colour=False):
    """Frames of 64 x 48 pixels that all differ, and that survive lossy compression."""
    coarse = np.random.default_rng(0).integers(0, 256, (count, 3, 4, 3 if colour else 1), np.uint8)
    return np.array([cv2.resize(frame, (64, 48)) for frame in coarse])


def write_video(path, frames, codec="MJPG", rate_hz=25):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), rate_hz, frames.shape[2:0:-1])
    for frame in frames:
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR if frame.ndim == 3 else cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def write_picture(path, frames):
    first, *others = map(Image.fromarray, frames)
    first.save(path, **({"save_all": True, "append_images": others} if others else {}))
    return path


def write_volume(path, frames, compress=False, spacing_mm=SPACING_MM):
    image = sitk.GetImageFromArray(frames, isVector=frames.ndim == 4)
    image.SetSpacing((*spacing_mm, 1.0))
    sitk.WriteImage(image, path, compress)
    return path


def write_recompressed(path, frames, syntax):
    """Encoded by pydicom, which shares no code with the decoders under test."""
    dataset = pydicom.dcmread(write_dicom(path, frames, SPACING_MM, jpeg_quality=None))
    if syntax == pydicom.uid.DeflatedExplicitVRLittleEndian:
        dataset.file_meta.TransferSyntaxUID = syntax
    else:
        dataset.compress(syntax)
    dataset.save_as(path)
    return path


def write_lossless_jpeg(path, frames):
    sitk.WriteImage(
        sitk.GetImageFromArray(frames, isVector=frames.ndim == 4), path, True, imageIO="GDCMImageIO", compressor="JPEG"
    )
    assert pydicom.dcmread(path).file_meta.TransferSyntaxUID == pydicom.uid.JPEGLosslessSV1
    return path


def write_encapsulated(path, frames, syntax, fragments, **tags):
    """A header that describes the frames, over pixel data that are already encoded."""
    dataset = pydicom.dcmread(write_dicom(path, frames, SPACING_MM, jpeg_quality=None, tags=tags))
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.add_new("PixelData", "OB", encapsulate(list(fragments), has_bot=False))
    dataset["PixelData"].is_undefined_length = True
    pydicom.dcmwrite(path, dataset, implicit_vr=False, little_endian=True, force_encoding=True)
    return path


def write_encoded(path, frames, syntax, encode, **tags):
    return write_encapsulated(path, frames, syntax, (bytes(encode(frame)) for frame in frames), **tags)


def write_video_dicom(path, frames, **tags):
    """OpenCV cannot encode H.264, so this is an MPEG-2 program stream, in fragments of 1,000 bytes."""
    content = write_video(path.with_suffix(".mpg"), frames, "MPG2").read_bytes()
    path.with_suffix(".mpg").unlink()
    fragments = [content[start : start + 1000] for start in range(0, len(content), 1000)]
    return write_encapsulated(path, frames, pydicom.uid.MPEG2MPMLF, fragments, **tags)


def write_jpeg_xl(path, frames):
    path.write_bytes(_lossless_jpeg_xl(frames[0]))
    return path


def _lossless_jpeg_xl(frame):
    return imagecodecs.jpegxl_encode(frame, lossless=True, effort=1)


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return dataset


def edit_dicom(path, **tags):
    dataset = pydicom.dcmread(path)
    dataset.update(tags)
    dataset.save_as(path)
    return path


WRITERS = {
    "jpeg.dcm": lambda path, frames: write_dicom(path, frames, SPACING_MM, frame_rate_hz=25),
    "raw.dcm": lambda path, frames: write_dicom(path, frames, SPACING_MM, jpeg_quality=None),
    "rle.dcm": lambda path, frames: write_recompressed(path, frames, pydicom.uid.RLELossless),
    "jpegls.dcm": lambda path, frames: write_recompressed(path, frames, pydicom.uid.JPEGLSLossless),
    "lossless.dcm": write_lossless_jpeg,
    "deflated.dcm": lambda path, frames: write_recompressed(path, frames, pydicom.uid.DeflatedExplicitVRLittleEndian),
    "jpeg2000.dcm": lambda path, frames: write_encoded(path, frames, pydicom.uid.JPEG2000, imagecodecs.jpeg2k_encode),
    "jpegxl.dcm": lambda path, frames: write_encoded(path, frames, JPEG_XL_LOSSLESS, _lossless_jpeg_xl),
    "video.dcm": write_video_dicom,
    "clip.avi": write_video,
    "clip.wmv": lambda path, frames: write_video(path, frames, "WMV2"),
    "clip.mkv": lambda path, frames: write_video(path, frames, "mp4v"),
    "clip.mp4": lambda path, frames: write_video(path, frames, "mp4v"),
    "clip.mov": lambda path, frames: write_video(path, frames, "mp4v"),
    "pages.tiff": write_picture,
    "still.png": lambda path, frames: write_picture(path, frames[:1]),
    "still.jpg": lambda path, frames: write_picture(path, frames[:1]),
    "still.bmp": lambda path, frames: write_picture(path, frames[:1]),
    "still.webp": lambda path, frames: write_picture(path, frames[:1]),
    "still.jxl": write_jpeg_xl,
    "raw.nrrd": write_volume,
    "packed.nrrd": lambda path, frames: write_volume(path, frames, compress=True),
    "raw.mha": write_volume,
    "packed.mha": lambda path, frames: write_volume(path, frames, compress=True),
}
LOSSY = ("jpeg.dcm", "clip.avi", "clip.mp4", "clip.mov", "clip.wmv", "clip.mkv", "video.dcm", "still.jpg", "still.webp")
IN_A_CHILD = ("raw.nrrd", "packed.nrrd", "raw.mha", "packed.mha")
