"""Finding a study's clips and manifest after a move, without mistaking another study's for them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from CIMTAnalysisLib.cohort.manifest.entries import read_entries
from CIMTAnalysisLib.cohort.manifest.spreadsheet import Spreadsheet
from CIMTAnalysisLib.cohort.storage.decisions import DecisionLog
from CIMTAnalysisLib.cohort.storage.fingerprints import content_of, shows
from CIMTAnalysisLib.cohort.storage.folder import StudySettings
from CIMTAnalysisLib.cohort.storage.history import read_inventory_history
from CIMTAnalysisLib.cohort.storage.names import ClipLocator, code_of, walk
from CIMTAnalysisLib.cohort.storage.store import MeasurementStore
from CIMTAnalysisLib.errors import CimtError

_FILES_COMPARED = 7
_FILES_SEARCHED = 200


def relocated(saved: StudySettings, folder: Path) -> StudySettings:
    """The settings of the cohort that is now in `folder`. Clips that were moved along with it are found again."""
    if saved.folder == str(folder):
        return saved

    def moved_along(path: str) -> str:
        with suppress(ValueError):  # It lay on another Windows drive.
            if (candidate := (folder / os.path.relpath(path, saved.folder)).resolve()).exists():
                return str(candidate)
        return path

    together = replace(saved, folder=str(folder), root=moved_along(saved.root), manifest=moved_along(saved.manifest))
    is_inside = Path(together.manifest).is_relative_to(folder)
    alone = replace(together, root=saved.root, manifest=together.manifest if is_inside else saved.manifest)
    if together == alone or Path(together.root).is_relative_to(folder) or holds_its_clips(together):
        return together
    return alone


def holds_its_clips(settings: StudySettings) -> bool:
    """Whether the root holds clips that this cohort knows by their content. Names prove nothing: studies share them."""
    folder, root = Path(settings.folder), Path(settings.root)
    store, locator = MeasurementStore(folder), ClipLocator(root)
    pictures = store.pictures()
    known = store.known_contents() | {clip.content for clip in read_inventory_history(folder).clips}
    known = (known | {decision.picture.content for decision in DecisionLog(folder).standing()}) - {""}
    if not (known or pictures):
        return True

    def is_known(file: str) -> bool:
        path, picture = locator.path(file), pictures.get(code_of(file))
        return content_of(path) in known or (picture is not None and shows(path, picture))

    files = sorted(_listed_files(settings), key=lambda file: code_of(file) not in pictures)
    present = (file for file in files if locator.path(file).exists())
    if votes := list(map(is_known, islice(present, min(len(pictures) or _FILES_COMPARED, _FILES_COMPARED)))):
        return 2 * sum(votes) >= len(votes)
    # No name matches, so the files may have been renamed.
    paths = (parent / name for parent, names in walk(root) for name in names)
    return any(content_of(path) in known for path in islice(paths, _FILES_SEARCHED))


def _listed_files(settings: StudySettings) -> Iterable[str]:
    with suppress(CimtError):
        return [entry.file for entry in read_entries(Spreadsheet.read(Path(settings.manifest)), settings.inventoried)]
    return ()
