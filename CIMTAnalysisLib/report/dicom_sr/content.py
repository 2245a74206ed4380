"""What a report says: template TID 1500, with a group for the site, one for each frame and one for each plaque."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from CIMTAnalysisLib.pipeline import FrameResult, Plaque, Point, Result, Wall
from CIMTAnalysisLib.report.dicom_sr import concepts
from CIMTAnalysisLib.report.dicom_sr.concepts import DCM, MM, MM2, NO_UNIT, SCT

SOFTWARE = "CIMTAnalysis"
_DISCLAIMER = "For research, not for diagnosis."
# The smallest value, a distensibility, needs this many decimals.
_DECIMALS = 6


@dataclass(frozen=True)
class ReaderDecision:
    """What a reader decided about a result.

    Attributes
    ----------
    action : str
        "accept", "correct" or "reject".
    reader : str, optional
        The reader's name.
    """

    action: str
    reader: str = ""


@dataclass(frozen=True)
class ReportContent:
    result: Result
    image: Dataset
    side: str
    decision: ReaderDecision | None

    @property
    def reading(self) -> Code:
        action = self.decision.action if self.decision else ""
        return concepts.READINGS["correct" if self.result.corrected else action]

    def measurement_report(self) -> sr.MeasurementReport:
        groups: list[Any] = [
            self._site_group(),
            *map(self._frame_group, self.result.frames),
            *(self._plaque_group(plaque, number) for number, plaque in enumerate(self._outlined_plaques, 1)),
        ]
        return sr.MeasurementReport(self._observers(), SCT.DiagnosticUltrasonography, groups)

    @property
    def _outlined_plaques(self) -> list[Plaque]:
        return [plaque for plaque in self.result.plaques if plaque.outline_px]

    def _observers(self) -> sr.ObservationContext:
        device = sr.DeviceObserverIdentifyingAttributes(generate_uid(entropy_srcs=[SOFTWARE]), name=SOFTWARE)
        person = None
        if self.decision and self.decision.reader.strip():
            # A backslash or an equals sign would split a DICOM name, and a closing caret marks it as one component.
            name = " ".join(self.decision.reader.replace("\\", " ").replace("=", " ").split())[:63]
            person = sr.ObserverContext(DCM.Person, sr.PersonObserverIdentifyingAttributes(f"{name}^"))
        return sr.ObservationContext(person, sr.ObserverContext(DCM.Device, device))

    def _site_group(self) -> sr.MeasurementsAndQualitativeEvaluations:
        result = self.result
        spacing_x_mm, spacing_y_mm = result.spacing_mm or (None, None)
        measurements = [
            *_measured(concepts.IMT, result.imt_mean_mm, MM, SCT.Mean),
            *_measured(concepts.IMT, result.imt_max_mm, MM, SCT.Maximum),
            *_measured(concepts.IMT, result.imt_min_mm, MM, SCT.Minimum),
            *_measured(concepts.IMT, result.imt_sd_mm, MM, SCT.StandardDeviation),
            *_measured(concepts.IMT, result.imt_mean_max_mm, MM, concepts.MEAN_OF_MAXIMA),
            *_measured(concepts.AUTOMATIC_IMT, result.automatic_imt_mean_mm if result.corrected else None, MM),
            *_measured(SCT.Length, result.length_mm, MM),
            *_measured(concepts.BULB_OFFSET, result.offset_mm, MM),
            *_measured(SCT.VesselLumenDiameter, result.lumen_diameter_mm, MM),
            *_measured(concepts.INTERADVENTITIAL_DIAMETER, result.interadventitial_diameter_mm, MM),
            *_measured(concepts.DISTENSION, result.distension_mm, MM),
            *_measured(DCM.Strain, result.strain, NO_UNIT),
            *_measured(concepts.DISTENSIBILITY, result.distensibility_per_kpa, concepts.PER_KPA),
            *_measured(concepts.COMPLIANCE, result.compliance_mm2_per_kpa, concepts.MM2_PER_KPA),
            *_measured(concepts.BETA, result.beta, NO_UNIT),
            *_measured(concepts.TOTAL_PLAQUE_AREA, result.plaque_area_mm2, MM2),
            *_measured(DCM.HorizontalPixelSpacing, spacing_x_mm, MM),
            *_measured(DCM.VerticalPixelSpacing, spacing_y_mm, MM),
        ]
        statements = {
            concepts.STATUS: concepts.STATUSES[result.status],
            concepts.DIAMETER_STATUS: result.diameter_status and concepts.STATUSES.get(result.diameter_status),
            concepts.READING: self.reading,
            concepts.ON_PROTOCOL: SCT.Yes if result.on_protocol else SCT.No,
            SCT.CardiacCyclePhase: SCT.EndDiastole if result.frame_source.knows_phase else None,
        }
        parameters = [f"models={result.models}", f"models_version={result.models_version}"]
        parameters += [f"{name}={getattr(result, name)}" for name in ("protocol", "frame_source", "spacing_source")]
        group = sr.MeasurementsAndQualitativeEvaluations(
            self._tracking(f"{self.side} {result.segment} {result.wall} wall".strip()),
            algorithm_id=sr.AlgorithmIdentification(SOFTWARE, result.software_version, parameters),
            finding_sites=[self._site(result.wall)],
            measurements=measurements,
            qualitative_evaluations=[sr.QualitativeEvaluation(*pair) for pair in statements.items() if pair[1]],
        )
        for text in (*result.reasons, *result.diameter_reasons, *result.notes, _DISCLAIMER):
            group[0].ContentSequence.append(sr.TextContentItem(DCM.Comment, text, sr.RelationshipTypeValues.CONTAINS))
        return group

    def _frame_group(self, frame: FrameResult) -> sr.MeasurementsAndQualitativeEvaluations:
        def curves(*named: tuple[Code, Sequence[Point]]) -> list[sr.CoordinatesForMeasurement]:
            return [
                sr.CoordinatesForMeasurement("POLYLINE", _dicom_pixels(points), self._frame(frame.index), name)
                for name, points in named
                if len(points) > 1
            ]

        # Stretches where the wall cannot be seen enter no value, so the curves are cut there.
        seen = np.ma.clump_masked(np.ma.masked_equal(frame.seen, True))
        li, ma = [(concepts.LI, frame.li_px[run]) for run in seen], [(concepts.MA, frame.ma_px[run]) for run in seen]
        measurements = [
            *_measured(concepts.FRAME_IMT, frame.imt_mean_mm, MM, SCT.Mean, curves(*li, *ma)),
            *_measured(concepts.FRAME_IMT, frame.imt_max_mm, MM, SCT.Maximum),
            *_measured(
                SCT.VesselLumenDiameter,
                frame.lumen_diameter_mm,
                MM,
                curves=curves((concepts.OPPOSITE_LI, frame.opposite_li_px)),
            ),
            *_measured(
                concepts.INTERADVENTITIAL_DIAMETER,
                frame.interadventitial_diameter_mm,
                MM,
                curves=curves((concepts.OPPOSITE_MA, frame.opposite_ma_px)),
            ),
        ]
        return sr.MeasurementsAndQualitativeEvaluations(
            self._tracking(f"{self.result.segment} {self.result.wall} wall, frame {frame.index + 1}"),
            finding_sites=[self._site(self.result.wall)],
            measurements=measurements,
        )

    def _plaque_group(self, plaque: Plaque, number: int) -> sr.PlanarROIMeasurementsAndQualitativeEvaluations:
        closed = _dicom_pixels([*plaque.outline_px, plaque.outline_px[0]])
        return sr.PlanarROIMeasurementsAndQualitativeEvaluations(
            self._tracking(f"plaque {number}"),
            referenced_region=sr.ImageRegion("POLYLINE", closed, self._frame(plaque.frame)),
            finding_type=SCT.Plaque,
            # A plaque may lie anywhere in view, also outside the segment whose IMT was measured.
            finding_sites=[self._site(plaque.wall, SCT.CarotidArtery)],
            measurements=[
                *_measured(DCM.PlaqueArea, plaque.area_mm2, MM2),
                *_measured(codes.LN.Thickness, plaque.thickness_mm, MM, SCT.Maximum),
                *_measured(SCT.Length, plaque.length_mm, MM),
                *_measured(concepts.GREY_SCALE_MEDIAN, plaque.gsm, NO_UNIT),
            ],
        )

    def _site(self, wall: Wall, artery: Code | None = None) -> sr.FindingSite:
        artery = artery or concepts.SEGMENTS[self.result.segment]
        return sr.FindingSite(artery, concepts.SIDES.get(self.side), concepts.WALLS[wall])

    def _tracking(self, name: str) -> sr.TrackingIdentifier:
        return sr.TrackingIdentifier(generate_uid(entropy_srcs=[self.image.SOPInstanceUID, name]), name)

    def _frame(self, index: int) -> sr.SourceImageForRegion:
        """DICOM counts frames from 1, and forbids a frame number in a reference to a single-frame kind of image."""
        image = self.image
        is_loop = int(image.get("NumberOfFrames") or 1) > 1
        return sr.SourceImageForRegion(image.SOPClassUID, image.SOPInstanceUID, [index + 1] if is_loop else None)


def _measured(
    name: Code,
    value: float | None,
    unit: Code,
    derivation: Code | None = None,
    curves: Sequence[sr.CoordinatesForMeasurement] = (),
) -> list[sr.Measurement]:
    """The measurement, or nothing if the value is not known."""
    if value is None:
        return []
    rounded = round(float(value), _DECIMALS)
    return [sr.Measurement(name, rounded, unit, derivation=derivation, referenced_coordinates=curves)]


def _dicom_pixels(points_px: Sequence[Point]) -> np.ndarray:
    """DICOM puts [0, 0] at the first pixel's top left corner, whereas a result puts it at that pixel's centre."""
    return np.array(points_px) + 0.5
