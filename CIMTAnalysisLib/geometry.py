"""Distances along and between polylines. A curve is an array of [x, y] rows, ordered left to right."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from scipy.linalg import solve_banded

Floats = NDArray[np.float64]


def point_distances(points: Floats, curve: Floats) -> Floats:
    """Each point's distance to the nearest segment of a curve."""
    starts, steps = curve[:-1], np.diff(curve, axis=0)
    dx, dy = points[:, :1] - starts[:, 0], points[:, 1:] - starts[:, 1]
    along = np.clip((dx * steps[:, 0] + dy * steps[:, 1]) / np.maximum((steps**2).sum(axis=1), 1e-18), 0, 1)
    return np.sqrt(((dx - along * steps[:, 0]) ** 2 + (dy - along * steps[:, 1]) ** 2).min(axis=1))


def polyline_distance(first: Floats, second: Floats) -> float:
    """The symmetric mean polyline distance, as in the CUBS studies."""
    return float(np.concatenate([point_distances(first, second), point_distances(second, first)]).mean())


def arc_length(curve: Floats) -> Floats:
    """The distance along a curve from its first point to each of its points."""
    return np.concatenate([[0.0], np.cumsum(np.hypot(*np.diff(curve, axis=0).T))])


def at_columns(curve: Floats, columns: ArrayLike) -> Floats:
    """A curve resampled at the given x. Beyond its ends it keeps its first or last y."""
    x = np.asarray(columns, float)
    return np.column_stack([x, np.interp(x, curve[:, 0], curve[:, 1])])


def runs(mask: NDArray[np.bool_]) -> list[slice]:
    """The stretches in which a one-dimensional mask is true."""
    return [run for (run,) in ndimage.find_objects(ndimage.label(mask)[0])] if len(mask) else []


def middle_of(mask: NDArray[np.bool_]) -> int:
    """The middle one of the places where a mask is true."""
    return int(np.flatnonzero(mask)[mask.sum() // 2])


def fit_smooth(values: NDArray, weights: NDArray, length: float) -> Floats:
    """The curve that is closest to weighted, evenly spaced values while it bends little over `length` samples.

    This is Whittaker's smoother. It bridges stretches without weight and runs straight on at its ends.
    Leading axes hold separate curves.
    """
    values, weights = np.broadcast_arrays(values, np.asarray(weights, float) + 1e-9)
    count = values.shape[-1]
    # The five diagonals of the matrix that sums the squared second differences.
    bending = np.zeros((5, count))
    for (row, left), (column, right) in product(enumerate((1, -2, 1)), repeat=2):
        bending[2 + row - column, column : column + max(count - 2, 0)] += left * right * length**4
    # The curves are solved as one system, in which no curve touches the next.
    bands = np.tile(bending, values.size // count)
    bands[2] += weights.ravel()
    return solve_banded((2, 2), bands, (weights * values).ravel(), check_finite=False).reshape(values.shape)


def grey_at(picture: NDArray, x: ArrayLike, y: ArrayLike) -> Floats:
    """The nearest pixel to each point. The arrays are broadcast, and the picture's edge goes on beyond it."""
    return ndimage.map_coordinates(picture, np.broadcast_arrays(y, x), float, order=0, mode="nearest")


def extended(curve: Floats, left: float, right: float) -> Floats:
    """A curve lengthened to the given x. Each end continues in the direction of the curve's third at that end."""
    reach = max(len(curve) // 3, 1)

    def onwards(end: Floats, inner: Floats, x: float) -> Floats:
        return end + (end - inner) * (x - end[0]) / (end[0] - inner[0])

    return np.vstack([onwards(curve[0], curve[reach], left), curve, onwards(curve[-1], curve[-1 - reach], right)])


def depth_within(curve: Floats, columns: Floats) -> Floats:
    """A curve's y at the given x, or NaN beyond its ends."""
    return np.interp(columns, curve[:, 0], curve[:, 1], left=np.nan, right=np.nan)
