"""Results in a notebook or a script: as a picture, and as rows for pandas."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from html import escape
from os import PathLike

import numpy as np
from PIL import Image

from CIMTAnalysisLib.clip import Clip, read_clip
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Result
from CIMTAnalysisLib.report.overlay import draw_overlay, encode_picture, overlay_frame
from CIMTAnalysisLib.report.rows import TABLES, Row


def overlay(
    result: Result, path_or_clip: Clip | str | PathLike[str] | None = None, *, frame: int | None = None
) -> Image.Image:
    """Draw what was measured. The picture shows the vessel alone, and any text on it is hidden.

    Parameters
    ----------
    result : Result
        A result that has a value.
    path_or_clip : path or Clip, optional
        The clip that was measured. By default it is read again from `result.source`.
    frame : int, optional
        The index of one of the measured frames. The default is the least certain one.

    Returns
    -------
    PIL.Image.Image
        A notebook shows it, and its `save` method writes it to a file.

    Raises
    ------
    CimtError
        If the result has no such frame, or the clip cannot be read or is not the one that was measured.

    Examples
    --------
    >>> overlay(analyze("clip.dcm")).save("clip.png")
    """
    frames = {one.index: one for one in result.frames if one.li_px}
    if not frames:
        raise CimtError(" ".join(["This result has no curves to draw.", *result.reasons]), "options")
    if frame is not None and frame not in frames:
        raise CimtError(f"Frame {frame} was not measured. Choose among {', '.join(map(str, frames))}.", "options")
    if not (path_or_clip or result.source):
        raise CimtError("This result did not come from a file. Give its clip too: overlay(result, clip).", "options")
    clip = path_or_clip if isinstance(path_or_clip, Clip) else read_clip(path_or_clip or result.source)
    shown = overlay_frame(result) if frame is None else frames[frame]
    fits = max(frames) < clip.frame_count and np.all(np.less(shown.li_px, clip.size_px))
    if not fits or (clip.scanner, clip.probe) != (result.scanner, result.probe):
        raise CimtError("This is not the clip that the result was measured on. Give that one.", "options")
    return Image.fromarray(draw_overlay(clip, result, shown))


def to_rows(results: Result | Iterable[Result], table: str = "clips") -> list[Row]:
    """Turn results into rows, with the columns of the CSV files that `cimt analyze --out` writes.

    Parameters
    ----------
    results : Result or iterable of Result
        One result or several.
    table : {"clips", "frames", "beats", "tracked_frames"}, default "clips"
        Whether a row stands for a clip, a measured frame, a beat, or a frame of an every-frame analysis.

    Returns
    -------
    list of dict
        The values are plain numbers, text and booleans, and None where they are not known.

    Examples
    --------
    >>> pandas.DataFrame(to_rows(analyze(path) for path in Path("scans").glob("*.dcm")))
    """
    if table not in TABLES:
        raise CimtError(f"There is no table '{table}'. Choose among {', '.join(TABLES)}.", "options")
    _, rows_of = TABLES[table]
    return [
        {name: value.value if isinstance(value, Enum) else value for name, value in row.items()}
        for result in ([results] if isinstance(results, Result) else results)
        for row in rows_of(result)
    ]


def result_html(result: Result) -> str:
    """What a notebook shows for a result: its summary, and its overlay if the clip can be read again."""
    html = f'<pre style="white-space: pre-wrap">{escape(repr(result))}</pre>'
    with suppress(CimtError):
        picture = b64encode(encode_picture(np.array(overlay(result)), ".jpg")).decode()
        html += f'<img src="data:image/jpeg;base64,{picture}" alt="The traced wall" width="640">'
    return html
