"""Installing, on first use and after asking, the dependencies in `pyproject.toml` that Slicer's Python lacks."""

import importlib
import tomllib
from collections import defaultdict
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from subprocess import CalledProcessError
from tempfile import TemporaryDirectory

import slicer
from slicer.i18n import tr as _

from CIMTAnalysisLib.errors import CimtError

PROTECTED = ("numpy", "scipy", "SimpleITK", "vtk")
"""Slicer is built against its own copies of these, so they are never installed or replaced."""
OPENCV_WHEELS = ("opencv-python-headless", "opencv-python", "opencv-contrib-python-headless", "opencv-contrib-python")
"""They all provide `cv2`, and two of them would overwrite each other. One that another extension brought is kept."""


def missing_packages() -> list[str]:
    """The requirements that are not met, because a package is absent or its version is not accepted."""
    # Slicer imports this module at start-up, which should load nothing but the standard library.
    from packaging.requirements import Requirement
    from packaging.specifiers import SpecifierSet

    wanted: defaultdict[str, SpecifierSet] = defaultdict(SpecifierSet)
    missing = set()
    for requirement in map(Requirement, dependencies()):
        if requirement.name in PROTECTED or (requirement.marker and not requirement.marker.evaluate()):
            continue
        names = OPENCV_WHEELS if requirement.name in OPENCV_WHEELS else (requirement.name,)
        name = next(filter(installed_version, names), requirement.name)
        version = installed_version(name)
        wanted[name] &= requirement.specifier
        # A line with nothing but an upper limit prefers a faster version, which is no reason to replace another.
        is_preference = all(limit.operator == "<" for limit in requirement.specifier)
        if version is None or not (is_preference or requirement.specifier.contains(version, prereleases=True)):
            missing.add(name)
    return [f"{name}{limits}" for name, limits in wanted.items() if name in missing]


def ensure_packages() -> None:
    """Offer to install what is missing. Raises `CimtError` if something is still missing afterwards."""
    _ensure(tuple(dependencies()))


@cache
def _ensure(_dependencies: tuple[str, ...]) -> None:
    """The check takes 20 ms and runs before every action, so its success is remembered for these dependencies."""
    if not (missing := missing_packages()):
        return
    try:
        _install(missing)
    except (RuntimeError, CalledProcessError) as error:
        raise CimtError(needed_message(), "packages") from error
    importlib.invalidate_caches()
    if missing_packages():
        raise CimtError(needed_message(), "packages")


def needed_message() -> str:
    text = _("CIMT Analysis needs these Python packages: {names}. Installing them takes an internet connection.")
    return text.format(names=", ".join(missing_packages()))


@cache
def dependencies() -> list[str]:
    """A wheel holds `pyproject.toml` inside the package; a checkout and the Slicer extension hold it beside it."""
    paths = [folder / "pyproject.toml" for folder in Path(__file__).resolve().parents[1:3]]
    return tomllib.loads(next(filter(Path.is_file, paths)).read_text(encoding="utf-8"))["project"]["dependencies"]


def installed_version(name: str) -> str | None:
    return next((found.version for found in distributions(name=name)), None)


def _install(requirements: list[str]) -> None:
    pins = [f"{name}=={version}\n" for name in PROTECTED if (version := installed_version(name))]
    with TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("".join(pins), encoding="utf-8")
        importlib.import_module("slicer.packaging")
        slicer.packaging.pip_ensure(requirements, constraints=str(constraints), requester="CIMT Analysis")
