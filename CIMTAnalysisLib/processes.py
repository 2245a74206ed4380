"""Starting this package in another Python process."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO

# Clips are shared out among processes, so a library's own threads would only fight over the cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)


def core_count() -> int:
    """A batch system grants only some of a machine's cores."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def python_executable() -> str:
    """The interpreter for a child process. Inside Slicer, `sys.executable` can be the application itself."""
    if Path(sys.executable).name.lower().startswith("python"):
        return sys.executable
    return shutil.which("PythonSlicer") or sys.executable


def start_child(
    module: str, *arguments: str, output: int | IO[bytes], errors: int | IO[bytes], python: str | None = None
) -> subprocess.Popen[bytes]:
    """Calls the module's `serve`. Slicer and a plain checkout have the package on no path that a child inherits."""
    root = str(Path(__file__).resolve().parents[1])
    program = f"import sys; sys.path.insert(0, sys.argv[1]); from {module} import serve; serve(*sys.argv[2:])"
    return subprocess.Popen(
        [python or python_executable(), "-P", "-c", program, root, *arguments],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=errors,
        env=os.environ | _ONE_THREAD,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
