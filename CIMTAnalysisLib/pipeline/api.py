"""One call from a file to its result."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline.analyzer import Analyzer, blank_result
from CIMTAnalysisLib.pipeline.findings import refused
from CIMTAnalysisLib.pipeline.options import Options, make_options
from CIMTAnalysisLib.pipeline.result import Result
from CIMTAnalysisLib.stages.roi.protocols import Protocol


def analyze(
    path_or_clip: Clip | str | PathLike[str],
    spacing_mm: float | Sequence[float] | None = None,
    *,
    segment: str = "cca",
    wall: str = "far",
    tick_mm: float | None = None,
    frame_rate_hz: float | None = None,
    frames: Sequence[int] | None = None,
    end_diastole: bool = False,
    columns: Sequence[float] | None = None,
    protocol: str | Protocol = "mannheim",
    models: str | PathLike[str] = "default",
    every_frame: bool = False,
    blood_pressure_mmhg: Sequence[float] | None = None,
    age_years: float | None = None,
    **unknown: object,
) -> Result:
    """Measure the intima-media thickness (IMT) in a clip or a still.

    Parameters
    ----------
    path_or_clip : path or Clip
        A DICOM, video, picture, NRRD or MHA file, a folder of numbered pictures, or a clip from `read_clip`.
    spacing_mm : float or (float, float), optional
        Millimetres per pixel, as one number or as (x, y). The default is the file's own calibration.
    segment : {"cca", "bulb", "ica"}, default "cca"
        The segment that the clip shows: the common carotid artery, the bulb or the internal carotid artery.
    wall : {"far", "near"}, default "far"
        The wall to measure.
    tick_mm : float, optional
        The distance between the finest ticks of the picture's depth ruler. The clip is then calibrated from its ruler.
    frame_rate_hz : float, optional
        Frames per second, in place of the file's own.
    frames : sequence of int, optional
        The frames to measure, counted from 0. The default is up to three end-diastolic frames.
    end_diastole : bool, default False
        Declare that a still was frozen at end-diastole. It has no effect on a loop.
    columns : (float, float), optional
        The left and right ends of the region of interest, in pixels. By default the protocol places them.
    protocol : str or Protocol, default "mannheim"
        "mannheim", "distal-1cm", or your own "OFFSET:LENGTH" in millimetres from the bulb's origin.
        It applies to the common carotid artery only.
    models : str or path, default "default"
        "default", "shin2016", or a folder that `cimt train` wrote.
    every_frame : bool, default False
        Follow both walls through the whole clip, for the diameter over time and the distension.
    blood_pressure_mmhg : (float, float), optional
        Systolic and diastolic pressure. This adds the stiffness values, and implies `every_frame`.
    age_years : float, optional
        The subject's age, which sets the sizes that count as plausible. The default is the file's, or else an adult's.

    Returns
    -------
    Result
        An input that cannot be read or measured gives a result whose status is "refused".

    Raises
    ------
    CimtError
        If an option is wrong or misspelt.

    Examples
    --------
    >>> result = analyze("left.avi", spacing_mm=0.06, protocol="distal-1cm")
    >>> print(result.status, result.imt_mean_mm, result.reasons)
    """
    options = make_options(
        spacing_mm,
        segment=segment,
        wall=wall,
        tick_mm=tick_mm,
        frame_rate_hz=frame_rate_hz,
        frames=frames,
        end_diastole=end_diastole,
        columns=columns,
        protocol=protocol,
        models=models,
        every_frame=every_frame,
        blood_pressure_mmhg=blood_pressure_mmhg,
        age_years=age_years,
        **unknown,
    )
    return analyze_with(path_or_clip, options)


def analyze_with(path_or_clip: Clip | str | PathLike[str], options: Options, source: str | None = None) -> Result:
    """As `analyze`, with ready-made options. `source` is a name to write into the result in place of the input's."""
    if not isinstance(path_or_clip, Clip | str | PathLike):
        raise CimtError("Give a path or a Clip. For frames in memory, use Clip(to_grey(frames)).", "options")
    try:
        clip = path_or_clip if isinstance(path_or_clip, Clip) else read_clip(path_or_clip)
    except CimtError as error:
        result = refusal(str(path_or_clip), error, options)
    else:
        result = Analyzer(clip, options).run()
    return result if source is None else replace(result, source=source)


def refusal(source: str, error: CimtError, options: Options) -> Result:
    """The result for an input that could not be read."""
    return refused(blank_result(source, options), error)
