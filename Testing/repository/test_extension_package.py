"""The Slicer extension, as CMake builds it and as `.ci/package` zips it."""

import json
import shutil
import subprocess
import zipfile
from pathlib import Path

import cmake
import pytest

ROOT = Path(__file__).parents[2]
MODULES = "lib/Slicer-5.12/qt-scripted-modules/"
DESCRIPTION = "share/Slicer-5.12/CIMTAnalysis.s4ext"
FOLDERS = ("CIMTAnalysisLib", "Resources", "models")


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def files_under(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy of the project with new files and with litter, and the files that must ship from it."""
    root = tmp_path_factory.mktemp("a checkout")
    for folder in (*FOLDERS, "CIMTAnalysis", ".ci"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("CMakeLists.txt", "CIMTAnalysis.json", "LICENSE", "pyproject.toml"):
        shutil.copy(ROOT / file, root)
    (root / "CIMTAnalysisLib/new/__pycache__").mkdir(parents=True)
    for new in ("CIMTAnalysisLib/new/module.py", "CIMTAnalysisLib/new/style.css", "Resources/new.svg"):
        (root / new).touch()
    shipped = {f"{folder}/{name}" for folder in FOLDERS for name in files_under(root / folder)}
    assert "models/default/interfaces.onnx" in shipped
    for litter in ("CIMTAnalysisLib/new/__pycache__/module.pyc", "models/.DS_Store"):
        (root / litter).touch()
    return root, {MODULES + name for name in (*shipped, "CIMTAnalysis.py", "LICENSE", "pyproject.toml")}


def test_cmake_installs_every_shipped_file_and_registers_the_self_test(checkout, tmp_path):
    root, shipped = checkout
    tools, build = Path(cmake.CMAKE_BIN_DIR), tmp_path / "build"
    run(tools / "cmake", "-S", root, "-B", build, f"-DSlicer_DIR={Path(__file__).parent / 'slicer_cmake'}")
    run(tools / "cmake", "--install", build, "--prefix", tmp_path / "package")
    assert files_under(tmp_path / "package") == shipped
    assert "py_CIMTAnalysis" in run(tools / "ctest", "--test-dir", build, "--show-only")


@pytest.mark.parametrize(
    ("options", "inner"), [((), ""), (("--macos", "34567"), "Slicer.app/Contents/Extensions-34567/CIMTAnalysis/")]
)
def test_the_archive_holds_every_shipped_file_where_slicer_looks(checkout, tmp_path, options, inner):
    root, shipped = checkout
    with zipfile.ZipFile(run("bash", root / ".ci/package", tmp_path / "new folder", *options)) as archive:
        archive.extractall(tmp_path / "unpacked")
    (top,) = (tmp_path / "unpacked").iterdir()
    assert files_under(top) == {inner + name for name in (*shipped, DESCRIPTION)}
    description = dict(line.split(" ", 1) for line in (top / inner / DESCRIPTION).read_text().splitlines())
    assert (description["category"], description["depends"], description["enabled"]) == ("Quantification", "NA", "1")
    assert "intima-media" in description["description"]


@pytest.mark.parametrize("arguments", [(), ("out", "--macos"), ("out", "--macos", "../up"), ("one", "two")])
def test_a_wrong_call_of_the_package_script_writes_nothing(tmp_path, arguments):
    call = subprocess.run(["bash", ROOT / ".ci/package", *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (call.returncode, call.stderr[:6], list(tmp_path.iterdir())) == (2, "usage:", [])


def test_the_index_entry_has_the_required_keys():
    entry = json.loads((ROOT / "CIMTAnalysis.json").read_bytes())
    assert {"$schema", "category", "scm_url"} <= set(entry)


def test_the_models_weigh_under_25_megabytes():
    assert 0 < sum(path.stat().st_size for path in (ROOT / "models").rglob("*")) < 25e6
