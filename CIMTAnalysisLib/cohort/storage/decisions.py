"""Readers' decisions, in a log that only grows: one JSON object per line."""

import json
import os
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any
from uuid import uuid4

from CIMTAnalysisLib.clip import Spacing
from CIMTAnalysisLib.cohort.manifest.anatomy import Site
from CIMTAnalysisLib.cohort.storage.fingerprints import Fingerprint
from CIMTAnalysisLib.cohort.storage.folder import DECISIONS, FORMAT_VERSION
from CIMTAnalysisLib.cohort.storage.measurements import packed, summary_of, unpacked
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import Corrections, Options, Protocol, Result
from CIMTAnalysisLib.records import Record, check_format_version
from CIMTAnalysisLib.report import write_atomically


class Action(StrEnum):
    ACCEPT = "accept"
    CORRECT = "correct"
    REJECT = "reject"
    UNDO = "undo"


@dataclass(frozen=True)
class Decision(Record):
    """What a reader decided about one picture at one site. An acceptance holds the result that was approved."""

    action: Action
    file: str
    """The clip's name when the decision was made. The decision follows the picture, not this name."""
    reader: str
    picture: Fingerprint = field(default_factory=Fingerprint)
    site: Site = field(default_factory=Site)
    protocol: Protocol | None = None
    spacing_mm: Spacing | None = None
    """With `protocol`, what the automatic measurement used at the time. A change of either voids an acceptance."""
    automatic_imt_mean_mm: float | None = None
    imt_mean_mm: float | None = None
    note: str = ""
    sitting: str = ""
    """An audit's seed and round. The decisions of an audit change no table."""
    from_scratch: bool = False
    undoes: str = ""
    id: str = field(default_factory=lambda: uuid4().hex)
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    format_version: int = FORMAT_VERSION
    corrections: Corrections | None = None
    options: Options | None = None
    overlay: str = ""
    """The key of the approved result's overlay."""
    summary: Result | None = None
    contours: str = ""
    """The approved result with its curves, as zlib-compressed JSON in Base64. Unpacked, thousands would fill memory."""

    @property
    def result(self) -> Result | None:
        """The approved result, with its curves."""
        return replace(unpacked(b64decode(self.contours)), source=self.file) if self.contours else None

    def approving(self, result: Result, overlay: str) -> "Decision":
        contours = b64encode(packed(replace(result, tracked_frames=()))).decode()
        return replace(
            self, imt_mean_mm=result.imt_mean_mm, overlay=overlay, summary=summary_of(result), contours=contours
        )


def _parse(values: dict[str, Any]) -> Decision:
    if values["format_version"] > 1:
        return Decision.from_dict(values)
    # In version 1, `contours` was a digest, and only a correction held its result.
    changes = {"picture": {"pixels": values["pixels"]}, "contours": "", "format_version": FORMAT_VERSION}
    decision = Decision.from_dict(values | changes)
    return decision.approving(Result.from_dict(values["result"]), decision.id) if values["result"] else decision


def _line(decision: Decision) -> bytes:
    return json.dumps(decision, default=vars).encode() + b"\n"


class DecisionLog:
    def __init__(self, folder: Path) -> None:
        self._path = folder / DECISIONS
        self._forget()

    def standing(self) -> list[Decision]:
        """The decisions that have not been undone, oldest first."""
        self._read_on()
        return list(self._standing.values())

    def files(self) -> set[str]:
        """Every name of a file in the log, those of undone decisions included."""
        self._read_on()
        return self._files

    def append(self, decision: Decision) -> None:
        """The caller holds the folder's write lock."""
        unfinished = self._read_on()
        with self._path.open("ab") as log:
            if _is_json(unfinished):
                log.write(b"\n")
            else:
                # A kill or a full disk cut this line short, so its reader was never told that it was saved.
                log.truncate(self._end)
            log.write(_line(decision))
            log.flush()
            os.fsync(log.fileno())

    def rewrite(self, change: Callable[[Decision, dict[str, Any]], Decision]) -> None:
        """Pass each decision, with its line's values, through `change`. The caller holds the folder's write lock.

        This serves only to migrate the log and to code the names in it.
        """
        self._read_on()  # It names any damaged line.
        if self._path.exists():
            stored = [json.loads(line) for line in self._path.read_bytes().splitlines() if _is_json(line)]
            write_atomically(self._path, b"".join(_line(change(_parse(one), one)) for one in stored), durable=True)
            self._forget()

    def _forget(self) -> None:
        self._standing: dict[str, Decision] = {}
        self._files: set[str] = set()
        self._end, self._line_count, self._last_line = 0, 0, b""

    def _read_on(self) -> bytes:
        """Take in the lines that were added since the last call, and return any unfinished last line."""
        if not self._path.exists():
            self._forget()
            return b""
        with self._path.open("rb") as log:
            log.seek(self._end - len(self._last_line))
            if log.read(len(self._last_line)) != self._last_line:  # The log was rewritten, or restored from a backup.
                self._forget()
            log.seek(self._end)
            for line in log:
                ended = line.endswith(b"\n")
                if line.strip() and (ended or _is_json(line)):
                    self._take(line)
                if not ended:
                    return line
                self._end, self._line_count, self._last_line = self._end + len(line), self._line_count + 1, line
        return b""

    def _take(self, line: bytes) -> None:
        try:
            values = json.loads(line)
            check_format_version(values["format_version"], FORMAT_VERSION, self._path, "cohort")
            decision = _parse(values)
        except (ValueError, KeyError, TypeError) as error:
            advice = "Restore the file from a backup, or delete that line and review its clip again"
            raise CimtError(f"Line {self._line_count + 1} of {self._path} is damaged. {advice}.", "cohort") from error
        self._files.add(decision.file)
        if decision.action is Action.UNDO:
            self._standing.pop(decision.undoes, None)
        else:
            self._standing[decision.id] = decision


def _is_json(line: bytes) -> bool:
    try:
        return bool(json.loads(line))
    except ValueError:
        return False
