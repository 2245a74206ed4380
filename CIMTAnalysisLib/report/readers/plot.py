"""A Bland-Altman plot as SVG, which needs no plotting package."""

import numpy as np

from CIMTAnalysisLib.geometry import Floats
from CIMTAnalysisLib.report.readers.agreement import Agreement

_WIDTH, _HEIGHT = 640, 380
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 505, 14, 330
_MAX_INTERVALS = 8


def bland_altman_svg(software_mm: Floats, reader_mm: Floats, agreement: Agreement) -> str:
    """Each clip's difference against the mean of its two values, with lines at the bias and the limits of agreement."""
    means_mm, differences_mm = (software_mm + reader_mm) / 2, software_mm - reader_mm
    lines = {"Bias": agreement.bias_mm} | dict(
        zip(("Lower limit", "Upper limit"), agreement.limits_mm or (), strict=False)
    )
    x_ticks, y_ticks = _ticks(means_mm), _ticks(np.array([0, *differences_mm, *lines.values()]))

    def x(value_mm: float) -> float:
        return round(float(np.interp(value_mm, x_ticks[[0, -1]], [_LEFT, _RIGHT])), 1)

    def y(value_mm: float) -> float:
        return round(float(np.interp(value_mm, y_ticks[[0, -1]], [_BOTTOM, _TOP])), 1)

    parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="white"/>']
    for tick in x_ticks:
        parts += [
            f'<path d="M{x(tick)} {_TOP}V{_BOTTOM}" stroke="#e4e4e4"/>',
            _text(x(tick), _BOTTOM + 18, f"{tick:.2f}"),
        ]
    for tick in y_ticks:
        parts.append(f'<path d="M{_LEFT} {y(tick)}H{_RIGHT}" stroke="{"#e4e4e4" if tick else "#999"}"/>')
        parts.append(_text(_LEFT - 6, y(tick) + 4, f"{tick:.2f}", "end"))
    for mean_mm, difference_mm in zip(means_mm, differences_mm, strict=True):
        parts.append(f'<circle cx="{x(mean_mm)}" cy="{y(difference_mm)}" r="3" fill="#1f5fa8" fill-opacity="0.6"/>')
    for (name, value_mm), side in zip(lines.items(), (0, 1, -1), strict=False):
        dashes = ' stroke-dasharray="6 4"' * abs(side)
        parts.append(f'<path d="M{_LEFT} {y(value_mm)}H{_RIGHT}" stroke="black"{dashes}/>')
        # The labels stay a line of text apart when the limits lie close to the bias.
        label_y = y(agreement.bias_mm) + side * max(abs(y(value_mm) - y(agreement.bias_mm)), 14)
        parts.append(_text(_RIGHT + 6, label_y + 4, f"{name} {value_mm:.3f}", "start"))
    parts.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 10, "Mean of the software's and the readers' IMT (mm)"))
    parts.append(f'<g transform="rotate(-90)">{_text(-(_TOP + _BOTTOM) / 2, 18, "Software minus readers (mm)")}</g>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="Bland-Altman plot" font-family="sans-serif" font-size="12">{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _ticks(values_mm: Floats) -> Floats:
    """Round values that enclose the given ones."""
    step = next(
        step for step in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5) if np.ptp(values_mm) <= step * (_MAX_INTERVALS - 2)
    )
    return step * np.arange(np.ceil(values_mm.min() / step) - 1, np.floor(values_mm.max() / step) + 2)
