"""All that a scene stores about one clip's analysis, and how it is written into a node."""

import json
from dataclasses import dataclass, fields, replace
from typing import Any

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Corrections, FrameSelection, Options, Placement, Result, Segment, Wall
from CIMTAnalysisLib.records import Record, check_format_version
from CIMTAnalysisLib.scene.clips.header import SourceHeader
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.stages.networks import Stage

FORMAT_VERSION = 2
"""Version 2 only adds fields, so version 1 is read with their defaults. Release 0.1.0 would silently ignore them."""
_NEW_IN_2 = ("other_sites", "following")
_HEADER_PARAMETER = "origin"
_TRACKED_PREFIX = "tracked_frame_"
_DEFAULT_OPTIONS, _NO_CORRECTIONS, _NO_HEADER = Options(), Corrections(), SourceHeader()


@dataclass(frozen=True)
class SiteCorrections(Record):
    """The corrections of a site, kept while another site of the clip is shown."""

    segment: Segment
    wall: Wall
    corrections: Corrections = _NO_CORRECTIONS
    history: tuple[Corrections, ...] = ()


@dataclass(frozen=True)
class AnalysisState(Record):
    header: SourceHeader = _NO_HEADER
    options: Options = _DEFAULT_OPTIONS
    corrections: Corrections = _NO_CORRECTIONS
    history: tuple[Corrections, ...] = ()
    """Earlier corrections, oldest first."""
    stage: Stage | None = None
    """The last stage that was run. The fields from `selection` to `refusal` hold the output of the stages."""
    spacing_mm: Spacing | None = None
    shape: tuple[int, int, int] | None = None
    """The clip's spacing, and its frame count, width and height, at the time when the stages ran."""
    selection: FrameSelection | None = None
    placements: tuple[Placement, ...] = ()
    result: Result | None = None
    refusal: str | None = None
    """Why nothing was found, when the run stopped before the last stage."""
    blind: bool = False
    """Whether all values are hidden, as in a blind audit."""
    other_sites: tuple[SiteCorrections, ...] = ()
    following: bool = False
    """Whether the result still lacks its every-frame values, because the wall is being followed in the background."""

    def with_options(self, options: Options) -> "AnalysisState":
        """Each site has its own corrections. Only the chosen frames and the plaques belong to the whole clip."""
        left = SiteCorrections(self.options.segment, self.options.wall, self.corrections, self.history)
        sites = {(site.segment, site.wall): site for site in (*self.other_sites, left)}
        chosen = sites.pop((options.segment, options.wall), SiteCorrections(options.segment, options.wall))
        made = replace(chosen.corrections, frames=self.corrections.frames, plaques=self.corrections.plaques)
        others = tuple(site for site in sites.values() if site.corrections or site.history)
        return replace(self, options=options, corrections=made, history=chosen.history, other_sites=others)

    @property
    def frames(self) -> tuple[int, ...]:
        """The end-diastolic frames in use: the user's, else those measured, else those found."""
        if self.corrections.frames is not None:
            return self.corrections.frames
        return tuple(each.index for each in self.placements) or (self.selection.indices if self.selection else ())


def write_state(node: Node, state: AnalysisState, stored: AnalysisState | None) -> None:
    """Write each field as JSON into a parameter. `stored` is what the node holds now; unchanged fields are skipped."""
    parameters, written = _parameters(state), {} if stored is None else _parameters(stored)
    with slicer.util.NodeModify(node):
        node.SetParameter("format_version", str(FORMAT_VERSION))
        for name in written.keys() - parameters.keys():
            node.UnsetParameter(name)
        for name, value in parameters.items():
            if name not in written or (written[name] is not value and written[name] != value):
                node.SetParameter(name, json.dumps(value, default=vars, separators=(",", ":")))


def read_state(node: Node) -> AnalysisState:
    try:
        check_format_version(int(node.GetParameter("format_version")), FORMAT_VERSION, _("This scene"), "newer_scene")
        names = [name for name in _parameters(AnalysisState()) if name not in _NEW_IN_2 or node.HasParameter(name)]
        values = {name: json.loads(node.GetParameter(name)) for name in names}
        if values["result"] is not None:
            tracked = (name for name in node.GetParameterNames() if name.startswith(_TRACKED_PREFIX))
            values["result"]["tracked_frames"] = [json.loads(node.GetParameter(name)) for name in sorted(tracked)]
        return AnalysisState.from_dict(values | {"header": values[_HEADER_PARAMETER]})
    except (ValueError, TypeError) as error:
        raise CimtError(_("The analysis saved with this clip is damaged. Load the clip again."), "damaged") from error


def _parameters(state: AnalysisState) -> dict[str, Any]:
    """Each tracked frame has a parameter of its own, because they are large and a pin changes only one of them."""
    parameters = {field.name: getattr(state, field.name) for field in fields(state)}
    parameters[_HEADER_PARAMETER] = parameters.pop("header")
    if state.result is None:
        return parameters
    tracked = {f"{_TRACKED_PREFIX}{frame.index:05d}": frame for frame in state.result.tracked_frames}
    return parameters | {"result": replace(state.result, tracked_frames=())} | tracked
