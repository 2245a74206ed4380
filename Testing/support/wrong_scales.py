"""Clips whose stated scale is wrong for all or part of the picture."""

import cv2
import numpy as np

from CIMTAnalysisLib.clip import Clip, Region


def calibrated(frames, spacing_mm, **fields):
    return Clip(frames, regions=(Region(0, 0, *frames.shape[:0:-1], (spacing_mm, spacing_mm)),), **fields)


def zoomed(picture, zoom, window):
    """The window as the scanner shows it at another depth. The skin and the right edge, with its ruler, stay put."""
    result, (height, width) = picture.copy(), picture[window].shape
    result[window] = cv2.warpAffine(picture[window], cv2.getRotationMatrix2D((width, 0), 0, zoom), (width, height))
    return result


def enlarged(picture, spacing_mm, factor):
    return calibrated(cv2.resize(picture, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)[None], spacing_mm)


def with_zoom_inset(picture, spacing_mm, window):
    """The header knows only the coarser scale of the screen around the window."""
    screen = np.zeros_like(picture)
    screen[window] = picture[window]
    return calibrated(screen[None], 1.2 * spacing_mm)


def changing_depth(picture, header_mm, zoom, window):
    """A loop of 24 frames with four R-wave tags, whose depth changes at frame 12."""
    frames = np.repeat([picture, zoomed(picture, zoom, window)], 12, axis=0)
    return calibrated(frames, header_mm, r_wave_frames=(2, 8, 15, 21))
