"""The distribution of IMT, as an SVG picture."""

from collections.abc import Sequence

import numpy as np

_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 640, 230, 46, 10, 42
_BIN_MM = 0.05
# The axis always covers this range, so that reports can be compared. It grows to hold values outside it.
_LEAST_RANGE_MM = (0.3, 1.2)
_MAX_MM = 3.0


def histogram_svg(used_mm: Sequence[float], others_mm: Sequence[float]) -> str:
    """Bars of the used clips, with the others stacked on top. Values above 3 mm count in the last bar."""
    stacks = [np.floor(np.minimum(values, _MAX_MM) / _BIN_MM + 1e-9).astype(int) for values in (used_mm, others_mm)]
    bins = np.concatenate([*stacks, np.round(np.divide(_LEAST_RANGE_MM, _BIN_MM)).astype(int)])
    first, end = int(bins.min()), int(bins.max()) + 1
    used, others = (np.bincount(stack - first, minlength=end - first) for stack in stacks)
    tallest = max(int((used + others).max()), 1)
    floor = _HEIGHT - _BOTTOM
    bar_width, clip_height = (_WIDTH - _LEFT - 12) / (end - first), (floor - _TOP) / tallest

    parts = []
    for count in sorted({0, tallest // 2, tallest}):
        y = floor - count * clip_height
        parts.append(f'<path class="grid" d="M{_LEFT} {y:.1f}H{_WIDTH}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{count}</text>')
    for index in range(first, end):
        x, low_mm, top = _LEFT + (index - first) * bar_width, index * _BIN_MM, float(floor)
        for kind, count in (("used", used[index - first]), ("other", others[index - first])):
            if count:
                top -= count * clip_height
                parts.append(
                    f'<rect class="{kind}" x="{x + 1:.1f}" y="{top:.1f}" width="{bar_width - 2:.1f}" '
                    f'height="{count * clip_height:.1f}"><title>{count} from {low_mm:.2f} mm</title></rect>'
                )
        if index % (2 if end - first < 30 else 4) == 0:
            parts.append(f'<text x="{x:.1f}" y="{floor + 16}" text-anchor="middle">{low_mm:.1f}</text>')
    parts.append(f'<text x="{_WIDTH / 2}" y="{_HEIGHT - 4}" text-anchor="middle">Mean IMT of a clip (mm)</text>')
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Histogram of IMT">{"".join(parts)}</svg>'
