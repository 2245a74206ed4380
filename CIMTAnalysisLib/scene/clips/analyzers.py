"""A node's pixels and their analyzer, which are kept for as long as they still fit the node."""

from dataclasses import replace

from CIMTAnalysisLib.clip import Clip
from CIMTAnalysisLib.pipeline import Analyzer, Options, Segment, Wall
from CIMTAnalysisLib.scene.clips.calibration import calibration_of
from CIMTAnalysisLib.scene.clips.clip_node import ClipNode
from CIMTAnalysisLib.scene.clips.header import SourceHeader
from CIMTAnalysisLib.scene.clips.loading import calibrated_clip, read_pixels
from CIMTAnalysisLib.stages.models import load_models


class AnalyzerCache:
    def __init__(self, image: ClipNode) -> None:
        self._image = image
        self._pixels: tuple[object, Clip] | None = None
        self._analyzer: tuple[object, Analyzer] | None = None

    def adopt(self, clip: Clip) -> None:
        """Take the pixels from the clip that the node was just made from."""
        self._pixels = self._image.pixel_stamp(), clip

    def clear(self) -> None:
        self._pixels = self._analyzer = None

    def clear_if_edited(self) -> None:
        """Looking for edited pixels takes too long to do at every drag, so `analyzer` does not do it."""
        if self._pixels is not None and self._pixels[0] != self._image.pixel_stamp():
            self.clear()

    def clip(self, header: SourceHeader) -> Clip:
        stamp = self._image.pixel_stamp()
        if self._pixels is None or self._pixels[0] != stamp:
            self._pixels = stamp, read_pixels(self._image)
        return calibrated_clip(self._pixels[1], self._image, header)

    def analyzer(self, header: SourceHeader, options: Options) -> Analyzer:
        calibration = calibration_of(self._image, header, options.spacing_mm)
        if calibration and calibration.was_rescaled and not options.tick_mm:
            # A node that was rescaled contradicts its file, as a typed spacing would.
            options = replace(options, spacing_mm=calibration.spacing_mm)
        # The sites of a clip share what the networks have found.
        any_site = replace(options, segment=Segment.CCA, wall=Wall.FAR)
        key = any_site, load_models(options.models), calibration, self._image.shape, self._image.name
        if self._analyzer is None or self._analyzer[0] != key:
            self._analyzer = key, Analyzer(self.clip(header), options)
        elif self._analyzer[1].options != options:
            self._analyzer = key, self._analyzer[1].for_site(options.segment, options.wall)
        return self._analyzer[1]
