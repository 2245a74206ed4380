"""R-peaks from an ECG that is burned into the picture.

Whatever travels steadily across the screen is followed, and what it passes over is laid out as a strip with time
along it. The network says whether that strip is an ECG, and where its R-peaks are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.stages.frames.ecg_colour import coloured_band
from CIMTAnalysisLib.stages.frames.ecg_cursor import read_cursor
from CIMTAnalysisLib.stages.frames.ecg_scroll import read_scroll
from CIMTAnalysisLib.stages.frames.ecg_search import Frames, Mover, find_movers
from CIMTAnalysisLib.stages.frames.ecg_strip import Reading, is_washed_out, lay_out, network_input
from CIMTAnalysisLib.stages.frames.peaks import peak_frames
from CIMTAnalysisLib.stages.networks import Networks, Stage

OUTPUT_STEP_PX = 2
"""The network answers for every second column of a strip."""
# Fewer frames show no steady movement, and a smaller picture has no room for a trace.
_MIN_FRAMES = 5
_MIN_SIDE_PX = 64
_USUAL_HEIGHT_PX = 600
# A repeated frame differs by less than this after lossy compression; the dimmest readable trace by more.
_REPEAT_GREY = 10
# A drifting probe moves the picture too, but neither as far nor as fast as a trace.
_MIN_TRAVEL_PX = 44
_MIN_SPEED_PX = 0.55
_MIN_CONFIDENCE = 0.5
# A pulse wave or a noisy flat trace can pass for a doubtful ECG with one beat, but hardly with two.
_LONE_BEAT_CONFIDENCE = 0.8
_SURE_CONFIDENCE = 0.95
# A gated clip's first or last R-peak can fall just outside it.
_EDGE_FRAMES = 1.0
_PEAK_WINDOW = np.ones((1, 21), np.uint8)
# Long strips go through in pieces, which overlap by what the network can see.
_PIECE_PX = 2048
_OVERLAP_PX = 176


@dataclass(frozen=True, eq=False)
class _Found:
    confidence: float
    signal: NDArray[np.float32] | None = None
    is_washed_out: bool = False


def ecg_signal(clip: Clip, networks: Networks) -> NDArray[np.float32] | None:
    """For each frame, the probability that it lies on an R-peak; None when the clip shows no live ECG."""
    if min(clip.size_px) < _MIN_SIDE_PX:
        return None
    distinct = _distinct(clip.frames)
    if len(distinct) < _MIN_FRAMES:
        return None
    # Large screens draw large traces.
    shrink = round(min(clip.size_px) / _USUAL_HEIGHT_PX)
    best = _best_reading([_shrunk(clip.frames[index], shrink) for index in distinct], networks, _Found(_MIN_CONFIDENCE))
    is_settled = best.confidence > _SURE_CONFIDENCE and not best.is_washed_out
    if not is_settled and clip.colour and (band := coloured_band(clip.colour, distinct, clip.colour_in_order)):
        to_beat = replace(best, confidence=min(best.confidence, _SURE_CONFIDENCE))
        best = _best_reading([_shrunk(frame, shrink) for frame in band], networks, to_beat)
    # Repeats share their frame's value, and the first of them is the peak.
    return None if best.signal is None else np.repeat(best.signal, np.diff([*distinct, clip.frame_count]))


def strips(frames: Frames) -> Iterator[tuple[Reading, Picture]]:
    """Each way of reading a trace from the frames, likeliest first."""
    movers = find_movers(frames)
    mirror = [frame[:, ::-1] for frame in frames]
    for side, sign, tried in ((frames, 1, movers), (mirror, -1, movers[:1])):
        for found in tried:
            mover = Mover(found.row_px, sign * found.speed_px)
            reading = read_cursor(side, mover) if mover.speed_px > 0 else read_scroll(side, mover)
            if reading.is_supported and reading.travel_px >= max(_MIN_TRAVEL_PX, _MIN_SPEED_PX * len(frames)):
                yield reading, lay_out(side, reading)


def _best_reading(frames: Frames, networks: Networks, best: _Found) -> _Found:
    for reading, strip in strips(frames):
        on_peak, is_ecg = _classify(strip, networks)
        inside = (reading.moments >= -_EDGE_FRAMES) & (reading.moments <= len(frames) - 1 + _EDGE_FRAMES)
        if (confidence := float(is_ecg[inside].mean())) > best.confidence:
            # The flank of a peak that lies outside the clip is no peak.
            on_peak *= _peaks_among(on_peak, inside)
            signal = _by_frame(on_peak[inside], reading.moments[inside], len(frames))
            if confidence > _LONE_BEAT_CONFIDENCE or len(peak_frames(signal)) > 1:
                best = _Found(confidence, signal, is_washed_out(strip[..., inside]))
        if best.confidence > _SURE_CONFIDENCE:
            break
    return best


def _peaks_among(on_peak: NDArray, columns: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The columns whose nearby maximum lies among the given ones."""
    return cv2.dilate(on_peak[None] * columns, _PEAK_WINDOW)[0] >= cv2.dilate(on_peak[None], _PEAK_WINDOW)[0]


def _classify(strip: Picture, networks: Networks) -> list[NDArray]:
    """For each column, the probabilities that it is on an R-peak and that it belongs to an ECG."""
    pieces = []
    for start in range(0, strip.shape[2], _PIECE_PX):
        first = max(0, start - _OVERLAP_PX)
        piece = strip[None, ..., first : start + _PIECE_PX + _OVERLAP_PX].astype(np.float32)
        # Upright and inverted, so that the lead's polarity cannot change a result.
        both = network_input(np.concatenate([piece, piece[:, :, ::-1]]))
        answers = expit(networks.run(Stage.FRAMES, both)).mean(axis=0)[:, 0]
        pieces.append(answers[:, (start - first) // OUTPUT_STEP_PX :][:, : _PIECE_PX // OUTPUT_STEP_PX])
    columns = np.arange(strip.shape[2])
    return [np.interp(columns, columns[::OUTPUT_STEP_PX], row) for row in np.concatenate(pieces, axis=1)]


def _by_frame(on_peak: NDArray, moments: NDArray, count: int) -> NDArray[np.float32]:
    # A trace that moves less than a pixel a frame leaves some frames without a column of their own.
    order = moments.argsort()
    signal = np.interp(np.arange(count), moments[order], on_peak[order])
    np.maximum.at(signal, np.clip(np.rint(moments), 0, count - 1).astype(int), on_peak)
    return signal.astype(np.float32)


def _distinct(frames: Picture) -> list[int]:
    """The frames that do not repeat the last one kept. A few rows usually settle it."""
    kept = [0]
    for index in range(1, len(frames)):
        last, frame = frames[kept[-1]], frames[index]
        if any(cv2.norm(last[::step], frame[::step], cv2.NORM_INF) > _REPEAT_GREY for step in (32, 1)):
            kept.append(index)
    return kept


def _shrunk(frame: Picture, factor: int) -> Picture:
    if factor < 2:
        return frame
    return cv2.resize(frame, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA).view(np.uint8)
