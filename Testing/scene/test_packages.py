"""Which packages the first use installs into Slicer."""

import pytest
from packaging import markers

from CIMTAnalysisLib.scene import packages


@pytest.mark.parametrize(
    ("system", "machine", "opencv", "expected"),
    [
        ("linux", "x86_64", {}, ["opencv-python-headless!=5.0.*,<5,>=4.11.0.86,>=4.14.0.94"]),
        ("linux", "x86_64", {"opencv-python": "5.1.0.95"}, []),
        ("linux", "x86_64", {"opencv-python": "5.0.0.93"}, ["opencv-python!=5.0.*,<5,>=4.11.0.86,>=4.14.0.94"]),
        ("win32", "AMD64", {"opencv-contrib-python": "5.0.0.93"}, []),
        ("win32", "AMD64", {"opencv-python": "4.10.0.84"}, ["opencv-python>=4.11.0.86"]),
        ("darwin", "arm64", {"opencv-python-headless": "5.0.0.93"}, []),
        ("darwin", "x86_64", {"opencv-python-headless": "4.11.0.86"}, []),
        ("darwin", "x86_64", {"opencv-python": "4.13.0.92"}, ["opencv-python<4.12,>=4.11.0.86"]),
    ],
)
def test_the_one_opencv_must_be_a_version_that_reads_video_on_this_system(
    monkeypatch, system, machine, opencv, expected
):
    environment, real = markers.default_environment(), packages.installed_version
    monkeypatch.setattr(
        markers, "default_environment", lambda: environment | {"sys_platform": system, "platform_machine": machine}
    )
    monkeypatch.setattr(
        packages, "installed_version", lambda name: opencv.get(name) if "opencv" in name else real(name)
    )
    assert packages.missing_packages() == expected


def test_slicers_own_numerical_packages_are_never_asked_for(monkeypatch):
    monkeypatch.setattr(packages, "installed_version", lambda name: None)
    names = {requirement.partition(">")[0] for requirement in packages.missing_packages()}
    assert {"imagecodecs", "scikit-image"} <= names
    assert not names & {"numpy", "scipy", "SimpleITK"}
