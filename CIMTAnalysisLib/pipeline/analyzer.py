"""The three stages in order, for one clip."""

from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.corrections import NO_CORRECTIONS, Box, Corrections, Outline
from CIMTAnalysisLib.pipeline.cycle.diameters import CycleTracker
from CIMTAnalysisLib.pipeline.findings import with_findings
from CIMTAnalysisLib.pipeline.options import Options
from CIMTAnalysisLib.pipeline.plaque.detection import outline_in_box
from CIMTAnalysisLib.pipeline.progress import Progress, part_of, unreported
from CIMTAnalysisLib.pipeline.result import Placement, Result, Status
from CIMTAnalysisLib.pipeline.scan import Scan
from CIMTAnalysisLib.pipeline.site import locate_site, measure_site
from CIMTAnalysisLib.pipeline.wall.frames import users_frames
from CIMTAnalysisLib.stages.frames.selection import FrameSelection
from CIMTAnalysisLib.stages.models import load_models
from CIMTAnalysisLib.stages.sites import Segment, Wall


def blank_result(source: str, options: Options) -> Result:
    """A result that says only what it was made with."""
    models = load_models(options.models)
    return Result(
        source,
        Status.REFUSED,
        segment=options.segment,
        wall=options.wall,
        protocol=options.site_protocol.name,
        models=models.name,
        models_version=models.version,
    )


class Analyzer:
    """Measures one clip, and measures it again after each correction.

    Each stage's work is kept, so a correction redoes only what follows from it.

    Parameters
    ----------
    clip : Clip
        The frames to measure, as `read_clip` gives them.
    options : Options, optional
        The calibration, protocol and model set, where they are not the defaults.

    Examples
    --------
    >>> analyzer = Analyzer(read_clip("clip.dcm"))
    >>> automatic = analyzer.run()
    >>> corrected = analyzer.run(Corrections(frames=(17, 45)))
    """

    def __init__(self, clip: Clip, options: Options | None = None) -> None:
        self.options = options or Options()
        if self.options.frame_rate_hz is not None:
            clip = replace(clip, frame_times_s=np.arange(clip.frame_count) / self.options.frame_rate_hz)
        # Every correction checks the same frame for colour flow, which would decode that frame each time.
        self.clip = replace(clip, colour=clip.colour and lru_cache(maxsize=1)(clip.colour))
        self.models = load_models(self.options.models)
        self._scan = Scan(self.clip, self.options, self.models.method)
        self._automatic: Result | None = None
        self._cycle: CycleTracker | None = None

    def select_frames(self, corrections: Corrections = NO_CORRECTIONS) -> FrameSelection:
        """Run stage 1 alone, which needs no calibration.

        Parameters
        ----------
        corrections : Corrections, optional
            Frames that the reader chose here take the place of those that are found.

        Returns
        -------
        FrameSelection
            Every end-diastolic frame, and how they were found.
        """
        if corrections.frames is not None:
            chosen = users_frames(self.clip, corrections.frames, self.options.end_diastole)
            return replace(chosen, signal=self._scan.selection.signal)
        return self._scan.selection

    def locate(self, corrections: Corrections = NO_CORRECTIONS) -> tuple[Placement, ...]:
        """Run stages 1 and 2.

        Parameters
        ----------
        corrections : Corrections, optional
            The reader's changes.

        Returns
        -------
        tuple of Placement
            The landmarks and the ROI on each frame to measure.

        Raises
        ------
        CimtError
            If there is nothing to measure.
        """
        rois = locate_site(self._scan, self.options, corrections, unreported).rois
        return tuple(Placement(roi.wall.index, roi.bulb_px, roi.box_px, roi.divider_px) for roi in rois)

    def run(self, corrections: Corrections = NO_CORRECTIONS, progress: Progress | None = None) -> Result:
        """Run all three stages.

        Parameters
        ----------
        corrections : Corrections, optional
            All of the reader's changes so far, not only the latest.
        progress : callable, optional
            Called with the fraction done, between short steps. It can cancel the run by raising an exception.

        Returns
        -------
        Result
            Its status is `refused` if the clip cannot be measured.
        """
        progress = progress or unreported
        if not corrections:
            if self._automatic is None:
                progress(0.0)
                self._scan.look_ahead()
                self._automatic = self._result(corrections, progress)
            return replace(self._automatic, automatic_imt_mean_mm=self._automatic.imt_mean_mm)
        automatic_mm = self.run(progress=progress).imt_mean_mm
        return replace(self._result(corrections, progress), corrected=True, automatic_imt_mean_mm=automatic_mm)

    def preview(self, corrections: Corrections, progress: Progress | None = None) -> Result | None:
        """The IMT at once, for corrections after which `run` has to follow the wall through the whole clip again.

        Parameters
        ----------
        corrections, progress
            As for `run`.

        Returns
        -------
        Result or None
            The result without its every-frame values. None if `run` is just as quick.
        """
        if not self._follows_frames or (not corrections and self._automatic):
            return None
        if self._cycle is not None:
            with suppress(CimtError):
                if not self._cycle.must_follow(locate_site(self._scan, self.options, corrections, unreported).rois):
                    return None
        unfollowed = self._with_options(replace(self.options, every_frame=False, blood_pressure_mmhg=None))
        unfollowed._automatic = self._automatic  # Only its IMT is used, which following does not change.
        result = unfollowed.run(corrections, progress)
        return result if result.frames else None

    def for_site(self, segment: Segment | str, wall: Wall | str) -> "Analyzer":
        """An analyzer for another site of the same clip, which shares what the networks have found so far.

        Parameters
        ----------
        segment : {"cca", "bulb", "ica"}
        wall : {"far", "near"}

        Returns
        -------
        Analyzer
        """
        return self._with_options(replace(self.options, segment=segment, wall=wall))  # type: ignore[arg-type]

    def outline_in_box(self, frame: int, box_px: Box) -> Outline:
        """Propose the outline of a plaque that the reader has drawn a box around.

        Parameters
        ----------
        frame : int
            The frame on which the box was drawn.
        box_px : (float, float, float, float)
            Left, top, right and bottom, in pixels.

        Returns
        -------
        Outline
            To be added to `Corrections.plaques`.
        """
        (index,) = users_frames(self.clip, (frame,), self.options.end_diastole).indices
        return outline_in_box(self._scan.tracer, index, box_px)

    @property
    def _follows_frames(self) -> bool:
        return self.options.every_frame and self.clip.frame_count > 1

    def _with_options(self, options: Options) -> "Analyzer":
        """The options may differ only in what leaves the frames, the scale and the traced walls as they are."""
        other = copy(self)
        other.options, other._automatic, other._cycle = options, None, None
        return other

    def _result(self, corrections: Corrections, progress: Progress) -> Result:
        progress(0.0)
        result = replace(
            self._scan.described(blank_result(self.clip.source, self.options)),
            frame_rate_hz=self.clip.frame_rate_hz,
            scanner=self.clip.scanner,
            probe=self.clip.probe,
        )
        try:
            selection = self._scan.steady_selection if corrections.frames is None else self.select_frames(corrections)
            result = replace(result, frame_source=selection.frame_source)
            return self._measured(result, corrections, progress)
        except CimtError as error:
            if error.code == "models":
                raise
            return self._scan.refusal(result, error)

    def _measured(self, result: Result, corrections: Corrections, progress: Progress) -> Result:
        # Following every frame takes far longer than the three stages.
        stages_share = 0.2 if self.options.every_frame else 1.0
        site = locate_site(self._scan, self.options, corrections, part_of(progress, 0, stages_share))
        # The IMT is judged before any other frame is followed, so that asking for more values cannot change its status.
        result, rois, findings = measure_site(result, self._scan, site, self.options, corrections)
        if self._follows_frames:
            self._cycle = self._cycle or CycleTracker(self._scan.tracer, self.options)
            rest = part_of(progress, stages_share, 1)
            result, on_the_cycle = self._cycle.extend(result, rois, self._scan.steady_selection.indices, rest)
            findings += on_the_cycle
        return with_findings(result, findings)
