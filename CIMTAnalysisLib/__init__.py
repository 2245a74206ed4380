"""Carotid intima-media thickness (IMT) from ultrasound clips.

Examples
--------
>>> import CIMTAnalysisLib as cimt
>>> result = cimt.analyze("clip.dcm")
>>> print(result.status, result.imt_mean_mm)
"""

import sys
from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_EXPORTS = {
    "CimtError": "errors",
    "Clip": "clip",
    "read_clip": "clip",
    "Analyzer": "pipeline",
    "Corrections": "pipeline",
    "Options": "pipeline",
    "Protocol": "pipeline",
    "Result": "pipeline",
    "Status": "pipeline",
    "analyze": "pipeline",
    "overlay": "report.notebook",
    "to_rows": "report.notebook",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    """Import a name when it is first used, so that Slicer can load the panel before the dependencies are installed."""
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def _show_overlays_in_notebooks() -> None:
    """A `Result` cannot draw itself, since the pipeline lies below the report. So IPython is told how to draw one."""
    if shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
        shell.display_formatter.formatters["text/html"].for_type_by_name(
            f"{__name__}.pipeline.result",
            "Result",
            lambda result: import_module(f"{__name__}.report.notebook").result_html(result),
        )


_show_overlays_in_notebooks()
