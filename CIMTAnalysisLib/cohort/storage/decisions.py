"""Readers' decisions, in a log that only grows: one JSON object a line."""

import json
import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from uuid import uuid4

from CIMTAnalysisLib.cohort.storage.folder import DECISIONS, FORMAT_VERSION
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Corrections, Options, Result
from CIMTAnalysisLib.records import Record, check_format_version


class Action(StrEnum):
    ACCEPT = "accept"
    CORRECT = "correct"
    REJECT = "reject"
    UNDO = "undo"


@dataclass(frozen=True)
class Decision(Record):
    action: Action
    file: str
    reader: str
    pixels: str = ""
    contours: str = ""
    """The digest of the automatic contours. The decision holds only while the clip has these."""
    automatic_imt_mean_mm: float | None = None
    imt_mean_mm: float | None = None
    note: str = ""
    sitting: str = ""
    """An audit's seed and round; such decisions change no table."""
    from_scratch: bool = False
    undoes: str = ""
    id: str = field(default_factory=lambda: uuid4().hex)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    format_version: int = FORMAT_VERSION
    corrections: Corrections | None = None
    options: Options | None = None
    result: Result | None = None
    """The corrected result, with its curves."""


class DecisionLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / DECISIONS
        self._standing: dict[str, Decision] = {}
        self._end = self._line_count = 0

    def standing(self) -> list[Decision]:
        """Those not undone, oldest first."""
        self._read_on()
        return list(self._standing.values())

    def append(self, decision: Decision) -> None:
        """The caller holds the folder's write lock."""
        unfinished = self._read_on()
        with self._path.open("ab") as log:
            if _is_json(unfinished):
                log.write(b"\n")
            else:
                # What a kill or a full disk cut short was never confirmed to its reader.
                log.truncate(self._end)
            log.write(json.dumps(decision, default=vars).encode() + b"\n")
            log.flush()
            os.fsync(log.fileno())

    def _read_on(self) -> bytes:
        """Takes in the lines added since the last call. Returns what follows the last line's end."""
        if not self._path.exists() or self._path.stat().st_size < self._end:
            self._standing, self._end, self._line_count = {}, 0, 0
        if not self._path.exists():
            return b""
        with self._path.open("rb") as log:
            log.seek(self._end)
            for line in log:
                ended = line.endswith(b"\n")
                if line.strip() and (ended or _is_json(line)):
                    self._take(line)
                if not ended:
                    return line
                self._end, self._line_count = self._end + len(line), self._line_count + 1
        return b""

    def _take(self, line: bytes) -> None:
        try:
            values = json.loads(line)
            check_format_version(values["format_version"], FORMAT_VERSION, self._path, "cohort")
            decision = Decision.from_dict(values)
        except (ValueError, KeyError, TypeError) as error:
            advice = "Restore the file from a backup, or delete that line and review its clip again"
            raise CimtError(f"Line {self._line_count + 1} of {self._path} is damaged. {advice}.", "cohort") from error
        if decision.action is Action.UNDO:
            self._standing.pop(decision.undoes, None)
        else:
            self._standing[decision.id] = decision


def _is_json(line: bytes) -> bool:
    try:
        return bool(json.loads(line))
    except ValueError:
        return False
