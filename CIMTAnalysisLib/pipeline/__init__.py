"""The one path from a clip to a result, shared by the panel, the logic class, the Python API and the command."""

from CIMTAnalysisLib.pipeline.analyzer import Analyzer
from CIMTAnalysisLib.pipeline.api import analyze, analyze_with
from CIMTAnalysisLib.pipeline.options import (
    MANNHEIM,
    PROTOCOLS,
    Box,
    Bulb,
    Corrections,
    Interface,
    Options,
    Pin,
    Point,
    Protocol,
    Roi,
    Tracing,
)
from CIMTAnalysisLib.pipeline.result import (
    Beat,
    FrameResult,
    FrameSelection,
    FrameSource,
    Placement,
    Plaque,
    PlaqueWall,
    Result,
    RoiSource,
    SpacingSource,
    Status,
    TrackedFrame,
)

__all__ = [
    "MANNHEIM", "PROTOCOLS", "Analyzer", "Beat", "Box", "Bulb", "Corrections", "FrameResult", "FrameSelection",
    "FrameSource", "Interface", "Options", "Pin", "Placement", "Plaque", "PlaqueWall", "Point", "Protocol", "Result",
    "Roi", "RoiSource", "SpacingSource", "Status", "Tracing", "TrackedFrame", "analyze", "analyze_with",
]  # fmt: skip
