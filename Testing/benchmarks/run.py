"""Times CIMTAnalysis on freshly simulated clips, and prints each figure beside its target. Use an idle computer."""

import argparse
import multiprocessing
import os
import platform
import secrets
import sys
import time
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

PARTS = {
    "analysis": ("analysis", "each stage, the Python API and the command against pydicom, and corrections"),
    "reading": ("reading", "each format, and the peak memory of `cimt analyze` on it"),
    "windows": ("sliding_windows", "the paper's sliding windows, patch by patch"),
    "slicer": ("in_slicer", "start-up, the logic class and the panel"),
    "every-frame": ("every_frame", "following the wall through a clip"),
    "cohort": ("cohort_scale", "`cimt cohort` with one worker and with two"),
    "report": ("cohort_report", "the tables and the report of a large cohort"),
    "review": ("review_in_slicer", "the panel's Cohort tab"),
}


def run_part(module, folder, seed, full):
    import_module(module).run(Path(folder), seed, full)


def main():
    epilog = "\n".join(f"{name:12} {summary}" for name, (_, summary) in PARTS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=epilog, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="all of them by default")
    parser.add_argument("--full", action="store_true", help="3,000 frames and a cohort of 2,000 clips")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"there is no part {', '.join(unknown)}")
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "opencv-python-headless", "pydicom"))
    print(f"Seed {args.seed}, {os.cpu_count()} cores, Python {platform.python_version()}, {packages}", flush=True)
    failed = []
    with TemporaryDirectory(prefix="cimt-benchmark-") as folder:
        for name in args.parts or PARTS:
            module, summary = PARTS[name]
            print(f"\n{name}: {summary}", flush=True)
            # A process of its own keeps one part's imports, caches and memory out of the next one's figures.
            process = multiprocessing.get_context("spawn").Process(
                target=run_part, args=(module, folder, args.seed, args.full)
            )
            started_s = time.perf_counter()
            process.start()
            process.join()
            print(f"  ({time.perf_counter() - started_s:.0f} s)", flush=True)
            failed += [name] * (process.exitcode != 0)
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
