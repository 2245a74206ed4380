"""What the folder remembers about files: which clip each row of its inventory stands for, and which replaced which.

Neither can be measured again, so they are kept apart from the store. They hold digests, and never a name or a path.
"""

from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.cohort.storage.folder import FORMAT_VERSION, INVENTORY, REPLACEMENTS, read_record
from CIMTAnalysisLib.records import Record


@dataclass(frozen=True)
class ListedClip(Record):
    """A clip that the inventory has given a row, as it was last seen. Release 0.1.0 stored only its place and study."""

    place: str
    """The code of its path."""
    content: str = ""
    study: str = ""
    patient: str = ""
    folder: str = ""
    top_folder: str = ""
    """The subject's folder. For a file whose header names its patient, that is where it was first found."""
    named_side: str = ""
    named_segment: str = ""
    named_angle: str = ""
    deleted: bool = False
    """Whether the user has deleted its row."""

    @property
    def named_cells(self) -> dict[str, str]:
        """What its name or header said. The manifest may have been edited since."""
        return {"side": self.named_side, "segment": self.named_segment, "angle": self.named_angle}


@dataclass(frozen=True)
class InventoryHistory(Record):
    clips: tuple[ListedClip, ...] = ()
    coded: bool = False
    """Once a path has revealed a patient, names stay coded, even if that file is removed."""
    labels_from_paths: tuple[str, ...] = ()
    """Digests of the subjects and visits that were copied from a folder's or file's name, and not typed by the user."""
    shared_ids: tuple[tuple[str, ...], ...] = ()
    """Groups of places whose headers have one patient ID, but differ in name, birth date or sex."""
    format_version: int = FORMAT_VERSION


@dataclass(frozen=True)
class Replacement(Record):
    """A file that took the place of one on which a reader had decided."""

    content: str
    decision: str


@dataclass(frozen=True)
class ReplacementHistory(Record):
    replacements: tuple[Replacement, ...] = ()
    format_version: int = FORMAT_VERSION


def read_inventory_history(folder: Path) -> InventoryHistory:
    path, remedy = folder / INVENTORY, "Restore it from a backup. If you delete it, deleted rows will come back"
    return read_record(InventoryHistory, path, remedy) if path.exists() else InventoryHistory()


def read_replacements(folder: Path) -> tuple[Replacement, ...]:
    path = folder / REPLACEMENTS
    return read_record(ReplacementHistory, path, "Restore it from a backup").replacements if path.exists() else ()
