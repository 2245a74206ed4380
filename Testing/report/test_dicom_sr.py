"""DICOM measurement reports, read back by DCMTK, which shares no code with the writer."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from pydicom import dcmread
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from support.cohorts import write_scan
from support.dicom_writer import write_dicom
from support.results import SPACING_MM, curve, measured, plain_clip, plaque, traced

from CIMTAnalysisLib.cli import main
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.pipeline import FrameSource, Result, Segment, Status, Wall
from CIMTAnalysisLib.report.dicom_sr import ReaderDecision, concepts, write_dicom_sr

PATIENT = {"PatientName": "Müller^Zoë", "PatientID": "4711", "SpecificCharacterSet": "ISO_IR 100"}


def dsrdump(path):
    """The report as DCMTK prints it. An error or a warning fails the test."""
    if not shutil.which("dsrdump"):
        pytest.skip("needs DCMTK's dsrdump")
    run = subprocess.run(["dsrdump", "+Pc", "+Pl", "+Pu", "+Pt", "+U8", path], capture_output=True, check=True)
    # DCMTK says that it cannot check text in UTF-8, whatever the file.
    assert [line for line in run.stderr.decode().splitlines() if "The VR checker does not support" not in line] == []
    return run.stdout.decode()


def items(dataset, kind):
    """The content items of one value type, at any depth."""
    for item in dataset.get("ContentSequence", []):
        if item.ValueType == kind:
            yield item
        yield from items(item, kind)


def cine(path, frames=None, **tags):
    return write_dicom(path, plain_clip().frames if frames is None else frames, SPACING_MM, tags=PATIENT | tags)


def test_a_report_has_the_site_the_values_the_curves_and_the_readers_correction(tmp_path):
    image, seen = cine(tmp_path / "cine.dcm", Laterality="L"), (True,) * 20 + (False,) * 10 + (True,) * 30
    frames = (traced(0, seen=seen), traced(2, y=204, opposite_li_px=curve(100), lumen_diameter_mm=6.24))
    result = measured(
        frames=frames,
        imt_max_mm=0.75,
        segment=Segment.BULB,
        plaques=(plaque(100, 180, frame=2),),
        frame_source=FrameSource.ECG_TRACE,
        distensibility_per_kpa=0.0312,
        corrected=True,
        automatic_imt_mean_mm=0.68,
        models_version="0123456789ab",
    )
    path = write_dicom_sr(tmp_path / "sr", result, image, decision=ReaderDecision("correct", "Åsa Łęk"))
    text = dsrdump(path)
    for fact in (
        "Müller^Zoë",
        "TID 1500",
        '(21479005,SCT,"Carotid Bulb")',
        '(7771000,SCT,"Left")',
        '(FAR_WALL,99CIMT,"Far wall")',
        '(IMT,99CIMT,"Intima-media thickness")="0.6" (mm,UCUM,',
        '(IMT,99CIMT,"Intima-media thickness")="0.75" (mm,UCUM,',
        'correction")="0.68" (mm,UCUM,',
        '"Plaque Area")="5.4" (mm2,UCUM,',
        '="0.0312" (/kPa,UCUM,',
        '(416190007,SCT,"End diastole")',
        f'"Algorithm Version")="{result.software_version}"',
        "models_version=0123456789ab",
        "Corrected by a reader",
        "Åsa Łęk",
    ):
        assert fact in text

    report, source = dcmread(path), dcmread(image)
    assert (report.StudyInstanceUID, report.PatientID) == (source.StudyInstanceUID, "4711")
    outline = result.plaques[0].outline_px
    expected = [
        *((1, whole[part]) for whole in (frames[0].li_px, frames[0].ma_px) for part in (slice(20), slice(30, 60))),
        *((3, points) for points in (frames[1].li_px, frames[1].ma_px, curve(100), (*outline, outline[0]))),
    ]
    for drawn, (number, points) in zip(items(report, "SCOORD"), expected, strict=True):
        reference = drawn.ContentSequence[0].ReferencedSOPSequence[0]
        assert (reference.ReferencedSOPInstanceUID, reference.ReferencedFrameNumber) == (source.SOPInstanceUID, number)
        assert drawn.GraphicData == pytest.approx(np.ravel(points) + 0.5, abs=1e-4)


def test_every_code_is_in_the_standard_or_in_our_own_scheme(tmp_path):
    path = write_dicom_sr(tmp_path / "sr", measured(plaques=(plaque(100, 180),)), cine(tmp_path / "cine.dcm"))
    found = {(scheme, value) for value, scheme in re.findall(r'\(([\w-]+),(\w+),"', dsrdump(path))}
    found |= {(code.scheme_designator, code.value) for code in vars(concepts).values() if isinstance(code, Code)}
    assert {scheme for scheme, _ in found} == {"DCM", "SCT", "LN", "UCUM", "RFC5646", "99CIMT"}
    for scheme in ("DCM", "SCT", "LN"):
        known = getattr(codes, scheme)
        values = {value for name in known.dir() for value in known._scheme_data[name]}
        assert {value for used, value in found if used == scheme} <= values
    assert dcmread(path).CodingSchemeIdentificationSequence[0].CodingSchemeDesignator == "99CIMT"


def test_an_anonymised_still_gets_no_frame_number_no_side_and_no_phase(tmp_path):
    tags = {"PatientSex": "U", "StudyDate": ""}
    image = write_dicom(tmp_path / "still.dcm", plain_clip().frames[:1], SPACING_MM, tags=tags)
    doubted = measured(frames=(traced(0),), wall=Wall.NEAR, status=Status.REVIEW, reasons=("The wall is faint.",))
    path = write_dicom_sr(tmp_path / "sr", doubted, image)
    text = dsrdump(path)
    assert all(fact in text for fact in ("Near wall", "Flagged for review", "The wall is faint.", "not reviewed"))
    assert not any(word in text for word in ("Laterality", "End diastole"))
    assert not any(element.keyword == "ReferencedFrameNumber" for element in dcmread(path).iterall())


def test_a_report_follows_its_result_but_a_correction_is_not_lost(tmp_path):
    image, folder = cine(tmp_path / "cine.dcm"), tmp_path / "sr"
    path = write_dicom_sr(folder, measured(), image)
    first = dcmread(path).SOPInstanceUID
    assert dcmread(write_dicom_sr(folder, measured(), image)).SOPInstanceUID == first

    corrected = measured(imt_mean_mm=0.7, corrected=True)
    assert write_dicom_sr(folder, corrected, image) == path
    series = dcmread(path).PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first != dcmread(path).SOPInstanceUID
    with pytest.raises(CimtError, match="reader's correction"):
        write_dicom_sr(folder, measured(), image)
    assert '="0.7"' in dsrdump(path)
    assert (dcmread(path).SpecificCharacterSet, dcmread(path).PatientName) == ("ISO_IR 100", "Müller^Zoë")

    same_uid = cine(tmp_path / "other.dcm", plain_clip(90).frames, SOPInstanceUID=dcmread(image).SOPInstanceUID)
    others = {write_dicom_sr(folder, measured(), same_uid), write_dicom_sr(folder, measured(wall=Wall.NEAR), image)}
    assert write_dicom_sr(folder, corrected, image, decision=ReaderDecision("reject")) is None
    assert set(folder.iterdir()) == others and len(others) == 2


def test_what_cannot_be_reported_writes_nothing(tmp_path):
    (tmp_path / "clip.png").write_bytes(b"\x89PNG")
    assert write_dicom_sr(tmp_path / "sr", measured(), tmp_path / "clip.png") is None
    assert write_dicom_sr(tmp_path / "sr", Result("", Status.REFUSED), cine(tmp_path / "cine.dcm")) is None
    with pytest.raises(CimtError, match="no StudyInstanceUID"):
        write_dicom_sr(tmp_path / "sr", measured(), cine(tmp_path / "bare.dcm", StudyInstanceUID=""))
    with pytest.raises(CimtError, match="folder of its own"):
        write_dicom_sr(tmp_path, replace(measured(), source=str(tmp_path / "cine.dcm")))
    assert not list(tmp_path.rglob("cimt-sr-*"))


def test_the_command_keeps_the_patients_name_out_of_the_results(tmp_path, capsys):
    scan, out = str(write_scan(tmp_path / "scan.dcm", PatientName="ZEBEDEE^Q")), tmp_path / "out"
    for shared in (out, out / "sr", tmp_path):
        assert main(["analyze", scan, "--out", str(out), "--dicom-sr", str(shared)]) == 2
    assert not out.exists()
    assert main(["analyze", scan, "--out", str(out), "--dicom-sr", str(tmp_path / "sr")]) == 0
    (path,) = (tmp_path / "sr").iterdir()
    printed, text = capsys.readouterr(), dsrdump(path)
    in_report, on_screen = re.search(r'"Intima-media thickness"\)="(.*?)"', text), re.search(r"IMT (\S+)", printed.out)
    assert float(in_report[1]) == pytest.approx(float(on_screen[1]), abs=5e-4)
    assert "ZEBEDEE" in text and "ZEBEDEE" not in printed.out + printed.err + path.name
    assert not any(b"ZEBEDEE" in file.read_bytes() for file in out.iterdir())
