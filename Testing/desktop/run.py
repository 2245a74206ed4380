"""Check the module in the desktop application, with its real window, mouse events and keys.

    python Testing/desktop/run.py PATH_OF_SLICER [--pictures FOLDER]

Slicer starts twice, and its settings are put back afterwards. The module's Python packages must be installed in it:
open the module once and accept. Close Slicer first, and leave the mouse and the keyboard alone while the checks run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TIMEOUT_S = 1200


def start_slicer(slicer, folder, task, *options):
    """Run `in_slicer.py` with a task, and return whether all its checks passed."""
    report = folder / "report.json"
    report.unlink(missing_ok=True)
    # The caller's Python path would bring another Python's packages into Slicer.
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    # Otherwise Slicer lowers its own priority on Linux, and the checks crawl on a busy computer.
    environment.setdefault("SLICER_BACKGROUND_THREAD_PRIORITY", "0")
    environment["CIMT_DESKTOP_TASK"] = json.dumps({**task, "folder": str(folder)})
    command = [slicer, "--no-splash", "--ignore-slicerrc", "--disable-settings", *options]
    command += ["--python-script", HERE / "in_slicer.py", "--additional-module-paths", HERE.parents[1] / "CIMTAnalysis"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_S)
    if not report.is_file():
        sys.exit(f"Slicer ended before its checks did.\n{done.stdout}{done.stderr}")
    outcome = json.loads(report.read_bytes())
    print(outcome["text"], flush=True)
    if done.returncode:
        print(f"Slicer quit with status {done.returncode}.\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return outcome["passed"] and done.returncode == 0


def restore_settings(folder):
    """Slicer writes its window's state into the user's settings even with --disable-settings."""
    if (backup := folder / "settings.json").is_file():
        path, text = json.loads(backup.read_bytes())
        Path(path).write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("slicer", help="Slicer's executable")
    parser.add_argument("--pictures", type=Path, help="save pictures of the window there; the README shows panel.png")
    parser.add_argument("-k", dest="only", default="", help="run only the checks with this text in their name")
    arguments = parser.parse_args()
    pictures = arguments.pictures and str(arguments.pictures.resolve())
    task = {"only": arguments.only, "pictures": pictures}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        try:
            passed = start_slicer(arguments.slicer, folder, task | {"checks": "FirstStart"})
            if not arguments.only:
                passed &= start_slicer(
                    arguments.slicer, folder, task | {"checks": "NextStart"}, "--keep-temporary-settings"
                )
        finally:
            restore_settings(folder)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
