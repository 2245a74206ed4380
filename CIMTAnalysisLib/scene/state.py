"""All that a scene stores about one clip's analysis, and how it is written into a node."""

import json
from dataclasses import dataclass, fields, replace
from typing import Any

from slicer.i18n import tr as _

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Corrections, FrameSelection, Options, Placement, Result
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.scene.mrml import Node
from CIMTAnalysisLib.scene.origin import Origin
from CIMTAnalysisLib.stages.networks import Stage

FORMAT_VERSION = 1
_TRACKED_PREFIX = "tracked_frame_"
_DEFAULT_OPTIONS, _NO_CORRECTIONS, _NO_ORIGIN = Options(), Corrections(), Origin()


@dataclass(frozen=True)
class State(Record):
    origin: Origin = _NO_ORIGIN
    options: Options = _DEFAULT_OPTIONS
    corrections: Corrections = _NO_CORRECTIONS
    history: tuple[Corrections, ...] = ()
    """Earlier corrections, oldest first."""
    stage: Stage | None = None
    """The last stage that was run. The fields below are what the stages gave."""
    spacing_mm: Spacing | None = None
    shape: tuple[int, int, int] | None = None
    """The calibration that they were given, and the clip's frame count, width and height at the time."""
    selection: FrameSelection | None = None
    placements: tuple[Placement, ...] = ()
    result: Result | None = None
    refusal: str | None = None
    """Why an earlier stage, run alone, gave nothing."""
    blind: bool = False

    @property
    def frames(self) -> tuple[int, ...]:
        """The end-diastolic frames in use: the user's, else those measured, else those found."""
        if self.corrections.frames is not None:
            return self.corrections.frames
        return tuple(each.index for each in self.placements) or (self.selection.indices if self.selection else ())


def write_state(node: Node, state: State, stored: State | None) -> None:
    """Write each field as JSON in a parameter of its name, unless the node already has it from `stored`."""
    parts, written = _parts(state), {} if stored is None else _parts(stored)
    was_modifying = node.StartModify()
    node.SetParameter("format_version", str(FORMAT_VERSION))
    for name in written.keys() - parts.keys():
        node.UnsetParameter(name)
    for name, value in parts.items():
        if name not in written or (written[name] is not value and written[name] != value):
            node.SetParameter(name, json.dumps(value, default=vars, separators=(",", ":")))
    node.EndModify(was_modifying)


def read_state(node: Node) -> State:
    try:
        if int(node.GetParameter("format_version")) > FORMAT_VERSION:
            raise CimtError(_("This analysis was saved by a newer CIMT Analysis. Update the extension."), "newer_scene")
        values = {name: json.loads(node.GetParameter(name)) for name in _parts(State())}
        if values["result"] is not None:
            names = (name for name in node.GetParameterNames() if name.startswith(_TRACKED_PREFIX))
            values["result"]["tracked_frames"] = [json.loads(node.GetParameter(name)) for name in sorted(names)]
        return State.from_dict(values)
    except (ValueError, TypeError) as error:
        raise CimtError(_("The analysis saved with this clip is damaged. Load the clip again."), "damaged") from error


def _parts(state: State) -> dict[str, Any]:
    """Each tracked frame stands apart: they are most of the text, and a pin changes only one."""
    parts = {field.name: getattr(state, field.name) for field in fields(state)}
    if state.result is None:
        return parts
    tracked = {f"{_TRACKED_PREFIX}{frame.index:05d}": frame for frame in state.result.tracked_frames}
    return parts | {"result": replace(state.result, tracked_frames=())} | tracked
