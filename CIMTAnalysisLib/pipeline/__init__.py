"""The one path from a clip to a result, shared by the panel, the logic class, the Python API and the command."""

from CIMTAnalysisLib.pipeline.analyzer import Analyzer
from CIMTAnalysisLib.pipeline.api import analyze, analyze_with, refusal
from CIMTAnalysisLib.pipeline.corrections import (
    NO_CORRECTIONS,
    Box,
    Corrections,
    Interface,
    Landmark,
    Outline,
    Pin,
    Point,
    Roi,
    Tracing,
)
from CIMTAnalysisLib.pipeline.options import Options, make_options
from CIMTAnalysisLib.pipeline.progress import Progress
from CIMTAnalysisLib.pipeline.result import (
    Beat,
    FrameResult,
    Placement,
    Plaque,
    Result,
    RoiSource,
    SpacingSource,
    Status,
    TrackedFrame,
)
from CIMTAnalysisLib.pipeline.scale.rulers import TICK_LENGTHS_MM
from CIMTAnalysisLib.stages.frames.selection import FrameSelection, FrameSource
from CIMTAnalysisLib.stages.roi.protocols import MANNHEIM, PROTOCOLS, Protocol
from CIMTAnalysisLib.stages.sites import Segment, Wall

__all__ = [
    "MANNHEIM",
    "NO_CORRECTIONS",
    "PROTOCOLS",
    "TICK_LENGTHS_MM",
    "Analyzer",
    "Beat",
    "Box",
    "Corrections",
    "FrameResult",
    "FrameSelection",
    "FrameSource",
    "Interface",
    "Landmark",
    "Options",
    "Outline",
    "Pin",
    "Placement",
    "Plaque",
    "Point",
    "Progress",
    "Protocol",
    "Result",
    "Roi",
    "RoiSource",
    "Segment",
    "SpacingSource",
    "Status",
    "Tracing",
    "TrackedFrame",
    "Wall",
    "analyze",
    "analyze_with",
    "make_options",
    "refusal",
]  # fmt: skip
