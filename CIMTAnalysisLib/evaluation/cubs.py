"""Folders of traced pictures, laid out like either set of the Carotid Ultrasound Boundary Study (CUBS)."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from CIMTAnalysisLib.clip import Format, Spacing
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.evaluation.text_files import parsing, read_lines, read_numbers
from CIMTAnalysisLib.evaluation.walls import WallCurves, mean_wall
from CIMTAnalysisLib.geometry import Floats

GOLD_STANDARD = "Manual-A1"
"""The reader whom the CUBS studies score everyone else against."""
_CLINICAL_ID = re.compile(r"(clin_\d+)_[LR]")
_NESTING = ("", "*/", "*/*/", "*/*/*/")  # The downloads unpack into up to three folders, one inside the other.


@dataclass(frozen=True, eq=False)
class TracedPicture:
    """One picture, which the folder may hold several times under several ids."""

    id: str
    path: Path
    spacing_mm: Spacing
    subject: str
    artery: str
    tracings: Mapping[str, Mapping[str, WallCurves]]
    """By reader or method, then by the id of the traced file."""
    reference: WallCurves
    """The mean of the reference reader's tracings, with one point per column, on the columns that they all cover."""


@dataclass(frozen=True)
class TracedFolder:
    pictures: tuple[TracedPicture, ...]
    reference_reader: str
    readers: tuple[str, ...]
    """The names of all readers and methods, including the reference reader."""
    skipped: Mapping[str, str]
    """The id of each picture that was left out, with the reason."""

    @property
    def carotids(self) -> tuple[TracedPicture, ...]:
        """The pictures to score; other arteries serve for training only."""
        return tuple(picture for picture in self.pictures if picture.artery == "carotid")


def find_root(folder: Path) -> Path | None:
    """The folder, at or below this one, that holds the pictures, calibrations and tracings."""
    for nesting in _NESTING:
        roots = [path.parent for path in sorted(folder.glob(f"{nesting}CF")) if _child(path.parent, "images")]
        if len(roots) > 1:
            raise CimtError(f"{folder} holds several CUBS folders. Name one, such as {roots[0]}.", "dataset")
        if roots:
            return roots[0]
    return None


def read_cubs(folder: str | Path, exclude: Collection[str] = (), reference: str | None = None) -> TracedFolder:
    """Every traced picture, in order of id. The files named in `exclude` count as absent."""
    root = find_root(Path(folder))
    images = root and _child(root, "images")
    profiles = root and (_child(root, "lima-profiles") or _child(root, "segmentations"))
    if not (root and images and profiles):
        raise CimtError(f"{folder} needs the folders images, CF, and LIMA-Profiles or SEGMENTATIONS.", "dataset")
    readers = tuple(sorted({path.parent.name for path in profiles.glob("*/*-LI.txt")}))
    reference = reference or (readers[0] if len(readers) == 1 else GOLD_STANDARD)
    if reference not in readers:
        known = ", ".join(readers) or "none"
        raise CimtError(f"{profiles} has no tracings by {reference}. Its readers are: {known}.", "dataset")
    paths = pictures_in(images)
    if unknown := sorted(set(exclude) - set(paths)):
        raise CimtError(f"Cannot exclude {', '.join(unknown)}: {images} has no such picture.", "dataset")

    index = _read_index(root / "index.csv", paths)
    groups = defaultdict(list)
    for name in paths:
        if name not in exclude:
            groups[index[name].get("frame") or name].append(name)
    pictures, skipped = [], {}
    for picture_id, names in groups.items():
        traced = [name for name in names if index[name].get("traced", "").lower() != "no"]
        tracings = {reader: walls for reader in readers if (walls := _read_walls(profiles / reader, traced))}
        wall = mean_wall(list(tracings.get(reference, {}).values()))
        if wall is None:
            skipped[picture_id] = f"{reference} did not trace it, or the tracings do not overlap"
            continue
        name = picture_id if picture_id in names else names[0]
        clinical = _CLINICAL_ID.fullmatch(name)
        subject = index[name].get("subject") or (clinical[1] if clinical else picture_id)
        artery = index[name].get("artery", "").lower() or "carotid"
        spacing_mm = _read_spacing(root / "CF" / f"{name}_CF.txt")
        pictures.append(TracedPicture(picture_id, paths[name], spacing_mm, subject, artery, tracings, wall))
    return TracedFolder(tuple(pictures), reference, readers, skipped)


def subject_folds(subjects: Iterable[str], k: int | None, seed: int = 0) -> tuple[tuple[str, ...], ...]:
    """The subjects that each of `k` folds holds out; one per fold when `k` is None. Order and repeats do not matter."""
    names = sorted(set(subjects))
    count = len(names) if k is None else k
    if not 2 <= count <= len(names):
        raise CimtError(f"Cannot split {len(names)} subjects into {count} folds.", "options")
    # RandomState, because numpy promises never to change its stream.
    order = np.random.RandomState(seed).permutation(len(names))
    return tuple(tuple(sorted(names[i] for i in order[fold::count])) for fold in range(count))


def pictures_in(folder: Path) -> dict[str, Path]:
    """A folder's pictures by id, which is the file's name without its suffix."""
    files = sorted(folder.glob("[!.]*"))
    return {path.stem: path for path in files if path.suffix.lower() in Format.PICTURES.suffixes}


def _child(folder: Path, lower_name: str) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.lower() == lower_name and path.is_dir()), None)


def _read_index(path: Path, names: Collection[str]) -> dict[str, dict[str, str]]:
    if not path.is_file():
        return {name: {} for name in names}
    lines = read_lines(path)
    with parsing(path, "a header with the columns id and subject"):
        table = csv.DictReader(lines, delimiter=csv.Sniffer().sniff("".join(lines[:1]), ",;\t").delimiter, restval="")
        rows = [{key.strip().lower(): cell.strip() for key, cell in row.items() if key} for row in table]
        index = {row["id"]: row for row in rows if row["subject"]}
    # Without its subject, a picture could be trained on while another of the same person is scored.
    if missing := [name for name in names if name not in index]:
        raise CimtError(f"{path} has no row for {missing[0]} that names its subject.", "dataset")
    return index


def _read_spacing(path: Path) -> Spacing:
    values = [value for row in read_numbers(path, one_column=True) for value in row]
    if len(values) != 1 or not 0 < values[0] < math.inf:
        raise CimtError(f"{path} must hold one positive number, the millimetres per pixel.", "dataset")
    return values[0], values[0]


def _read_walls(folder: Path, names: Iterable[str]) -> dict[str, WallCurves]:
    """A method that failed on a picture leaves no file, an empty one or NaNs, and so has no wall."""
    curves = {name: [_read_curve(folder / f"{name}-{interface}.txt") for interface in ("LI", "MA")] for name in names}
    return {name: WallCurves(li, ma) for name, (li, ma) in curves.items() if min(len(li), len(ma)) >= 2}


def _read_curve(path: Path) -> Floats:
    """The files are 1-based, with one point per line, or a line of x and a line of y."""
    rows = read_numbers(path) if path.is_file() else []
    if len(rows) < 2:
        return np.empty((0, 2))
    widths = {len(row) for row in rows}
    if widths != {2} and (len(rows), len(widths)) != (2, 1):
        raise CimtError(f"{path} must hold one point per line, as x and y.", "dataset")
    points = np.array(rows) if widths == {2} else np.array(rows).T.reshape(-1, 2)
    points = points[np.isfinite(points).all(axis=1)] - 1
    return points[np.argsort(points[:, 0], kind="stable")]
