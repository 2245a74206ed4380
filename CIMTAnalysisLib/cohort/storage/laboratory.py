"""The study's copy of the laboratory's own readings. It names files by their codes, so it reveals nobody."""

from dataclasses import dataclass
from pathlib import Path

from CIMTAnalysisLib.cohort.manifest.readings import read_readings
from CIMTAnalysisLib.cohort.storage.folder import FORMAT_VERSION, READINGS, read_record, write_record
from CIMTAnalysisLib.cohort.storage.names import code_of
from CIMTAnalysisLib.records import Record
from CIMTAnalysisLib.report.readers import LaboratoryReading


@dataclass(frozen=True)
class KeptReading(Record):
    code: str
    imt_mm: float
    reader: str
    wall: str


@dataclass(frozen=True)
class KeptReadings(Record):
    readings: tuple[KeptReading, ...]
    format_version: int = FORMAT_VERSION


def keep_readings(folder: Path, table: Path) -> None:
    readings = (KeptReading(code_of(one.file), one.imt_mm, one.reader, one.wall) for one in read_readings(table))
    write_record(folder / READINGS, KeptReadings(tuple(readings)))


def kept_readings(folder: Path) -> list[LaboratoryReading]:
    if not (folder / READINGS).exists():
        return []
    kept = read_record(KeptReadings, folder / READINGS, "Delete it, and give --readings again")
    return [LaboratoryReading(one.code, one.imt_mm, one.reader, one.wall) for one in kept.readings]
