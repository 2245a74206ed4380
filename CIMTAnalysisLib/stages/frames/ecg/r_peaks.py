"""From a clip to the probability of an R-peak in each frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d
from scipy.special import expit

from CIMTAnalysisLib.clip import Clip, Picture
from CIMTAnalysisLib.stages.frames.ecg.colour import coloured_band
from CIMTAnalysisLib.stages.frames.ecg.cursor import read_cursor
from CIMTAnalysisLib.stages.frames.ecg.scroll import read_scroll
from CIMTAnalysisLib.stages.frames.ecg.search import Frames, Mover, find_movers
from CIMTAnalysisLib.stages.frames.ecg.strip import TracePath, is_washed_out, lay_out, network_input
from CIMTAnalysisLib.stages.frames.peaks import peak_frames
from CIMTAnalysisLib.stages.networks import Networks, Stage

OUTPUT_STEP_PX = 2
"""The network answers for every second column of a strip."""
_MIN_FRAMES, _MIN_SIDE_PX = 5, 64
"""Fewer frames show no steady movement, and a smaller picture has no room for a trace."""
_USUAL_HEIGHT_PX = 600
"""Large screens draw large traces, so they are shrunk to about this height."""
_REPEAT_GREY = 10
"""After lossy compression a repeated frame differs by less than this. The dimmest readable trace differs by more."""
_MIN_TRAVEL_PX = 44
"""A drifting probe moves the picture too, but not this far."""
_MIN_CONFIDENCE = 0.5
"""A strip is an ECG when the network finds that more likely than not."""
_LONE_BEAT_CONFIDENCE = 0.8
"""Below this, two beats are needed: a pulse wave or a noisy flat trace can pass for an ECG with one beat."""
_SURE_CONFIDENCE = 0.95
"""Above this, nothing else is tried, which saves time."""
_PEAK_WIDTH_PX = 21
"""The widest that an R-peak is in the network's answer."""
_PIECE_PX, _OVERLAP_PX = 2048, 176
"""To bound the memory, a long strip goes through the network in pieces. They overlap by its field of view."""


@dataclass(frozen=True, eq=False)
class _Candidate:
    confidence: float
    signal: NDArray[np.float32] | None = None
    is_washed_out: bool = False


def ecg_signal(clip: Clip, networks: Networks) -> NDArray[np.float32] | None:
    """For each frame, the probability that it lies on an R-peak. None if the clip shows no live ECG."""
    distinct = _distinct(clip.frames)
    if len(distinct) < _MIN_FRAMES or min(clip.size_px) < _MIN_SIDE_PX:
        return None
    shrink = round(min(clip.size_px) / _USUAL_HEIGHT_PX)
    best = _best([_shrunk(clip.frames[index], shrink) for index in distinct], networks, _Candidate(_MIN_CONFIDENCE))
    is_settled = best.confidence > _SURE_CONFIDENCE and not best.is_washed_out
    if not is_settled and clip.colour and (band := coloured_band(clip.colour, distinct, clip.colour_in_order)):
        to_beat = replace(best, confidence=min(best.confidence, _SURE_CONFIDENCE))
        best = _best([_shrunk(frame, shrink) for frame in band], networks, to_beat)
    # A repeated frame gets the value of the frame that it repeats.
    return None if best.signal is None else np.repeat(best.signal, np.diff([*distinct, clip.frame_count]))


def strips(frames: Frames) -> Iterator[tuple[TracePath, Picture]]:
    """Each way of reading a trace from the frames, likeliest first. The best one is also tried on the mirrored clip."""
    movers = find_movers(frames)
    mirrored = [frame[:, ::-1] for frame in frames]
    tries = [(frames, mover) for mover in movers] + [(mirrored, Mover(m.row_px, -m.speed_px)) for m in movers[:1]]
    for shown, mover in tries:
        path = read_cursor(shown, mover) if mover.speed_px > 0 else read_scroll(shown, mover)
        if path.is_supported and path.travel_px >= _MIN_TRAVEL_PX:
            yield path, lay_out(shown, path)


def _best(frames: Frames, networks: Networks, best: _Candidate) -> _Candidate:
    """The strip that is most surely an ECG, or `best` if none is surer."""
    for path, strip in strips(frames):
        on_peak, is_ecg = _classify(strip, networks)
        # A gated clip's first or last R-peak can fall up to a frame outside it.
        inside = (path.moments >= -1) & (path.moments <= len(frames))
        if (confidence := float(is_ecg[inside].mean())) > best.confidence:
            # The flank of a peak that lies further out must not count as a peak on the first or last frame.
            on_peak *= maximum_filter1d(on_peak * inside, _PEAK_WIDTH_PX) >= maximum_filter1d(on_peak, _PEAK_WIDTH_PX)
            signal = _by_frame(on_peak[inside], path.moments[inside], len(frames))
            if confidence > _LONE_BEAT_CONFIDENCE or len(peak_frames(signal)) > 1:
                best = _Candidate(confidence, signal, is_washed_out(strip[..., inside]))
        if best.confidence > _SURE_CONFIDENCE:
            break
    return best


def _classify(strip: Picture, networks: Networks) -> list[NDArray]:
    """For each column, the probabilities that it is on an R-peak and that it belongs to an ECG."""
    pieces = []
    for start in range(0, strip.shape[2], _PIECE_PX):
        first = max(0, start - _OVERLAP_PX)
        piece = strip[None, ..., first : start + _PIECE_PX + _OVERLAP_PX].astype(np.float32)
        # The strip is read upright and inverted, so that the lead's polarity cannot change a result.
        both = network_input(np.concatenate([piece, piece[:, :, ::-1]]))
        answers = expit(networks.run(Stage.FRAMES, both)).mean(axis=0)[:, 0]
        pieces.append(answers[:, (start - first) // OUTPUT_STEP_PX :][:, : _PIECE_PX // OUTPUT_STEP_PX])
    columns = np.arange(strip.shape[2])
    return [np.interp(columns, columns[::OUTPUT_STEP_PX], row) for row in np.concatenate(pieces, axis=1)]


def _by_frame(on_peak: NDArray, moments: NDArray, count: int) -> NDArray[np.float32]:
    """The largest value among each frame's columns."""
    # A trace that moves less than one pixel per frame leaves some frames without a column. Those are interpolated.
    order = moments.argsort()
    signal = np.interp(np.arange(count), moments[order], on_peak[order])
    np.maximum.at(signal, np.clip(np.rint(moments), 0, count - 1).astype(int), on_peak)
    return signal.astype(np.float32)


def _distinct(frames: Picture) -> list[int]:
    """The indices of the frames that do not repeat an earlier one."""
    kept = [0]
    for index in range(1, len(frames)):
        last, frame = frames[kept[-1]], frames[index]
        # Every 32nd row is compared first, which is much quicker and usually shows a difference.
        if any(cv2.norm(last[::step], frame[::step], cv2.NORM_INF) > _REPEAT_GREY for step in (32, 1)):
            kept.append(index)
    return kept


def _shrunk(frame: Picture, factor: int) -> Picture:
    if factor < 2:
        return frame
    return cv2.resize(frame, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA).view(np.uint8)
