"""Calling this package's functions in another Python process, so that a crash or a hang cannot harm the caller.

The parent pickles a call to the child's standard input, and the child pickles the answer to its standard output.
"""

import faulthandler
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from queue import SimpleQueue
from threading import Event, Thread
from typing import IO, Any, Self, cast

# Clips are shared out among processes, so a library's own threads would only compete for the cores.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
# Start-up scripts and launchers may print before the child does, so each answer follows this line.
_ANSWER_MARK = b"cimt-answer"

cancelled = Event()
"""In a child, this is set once the parent has called `cancel` or has ended. A long call should then stop."""


def core_count() -> int:
    """The cores that this process may use. A batch system grants only some of a machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def python_executable() -> str:
    """The interpreter for a child process. Inside Slicer, `sys.executable` can be the application itself."""
    if Path(sys.executable).name.lower().startswith("python"):
        return sys.executable
    return shutil.which("PythonSlicer") or sys.executable


class ChildDied(Exception):
    """The child process ended without answering: it crashed, was killed, or ran out of time."""

    def __init__(self, timed_out: bool) -> None:
        super().__init__(timed_out)
        self.timed_out = timed_out


class ChildProcess:
    """A process that runs one call at a time. Functions are named as "module:function", and only it imports them."""

    def __init__(self) -> None:
        # Slicer and a plain checkout have the package on no path that a child would inherit.
        program = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import _serve; _serve()"
        self._process = subprocess.Popen(
            [python_executable(), "-P", "-c", program, str(Path(__file__).resolve().parents[1])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._calls, self._answers = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self._deadline_s: float | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def call(self, function: str, *arguments: object, timeout_s: float | None = None) -> Any:
        """Wait for the function's value. Raises what the function raised, or `ChildDied`."""
        self._send(function, arguments, timeout_s, last=False)
        return self.answer()

    def start(self, function: str, *arguments: object) -> None:
        """Begin the child's last call without waiting. Once it is no longer `running`, `answer` returns at once."""
        self._send(function, arguments, None, last=True)

    def answer(self) -> Any:
        try:
            any(line.strip() == _ANSWER_MARK for line in self._answers)
            value, error = pickle.load(self._answers)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            timed_out = self._deadline_s is not None and time.monotonic() >= self._deadline_s
            self.close()
            raise ChildDied(timed_out) from None
        if error is not None:
            raise error
        return value

    def cancel(self) -> None:
        """Ask the running call to stop; see `cancelled`."""
        with suppress(OSError):
            self._calls.close()

    def kill(self) -> None:
        """End the process from any thread. A call that is waiting raises `ChildDied`."""
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self.kill()

    def _send(self, function: str, arguments: tuple[object, ...], timeout_s: float | None, last: bool) -> None:
        self._deadline_s = timeout_s and time.monotonic() + timeout_s
        with suppress(OSError, ValueError):  # If the child has died, `answer` says so.
            pickle.dump((function, pickle.dumps(arguments), timeout_s, last), self._calls)
            self._calls.flush()


def _serve() -> None:
    """The child's side: answer calls until the parent closes the pipe or ends."""
    # Decoders print, and on Windows libraries hang while loading if a thread waits on standard input itself.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is meant for the parent.
    calls: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(requests))
        cancelled.set()
        calls.put(None)

    Thread(target=listen, daemon=True).start()
    for function, arguments, timeout_s, last in iter(calls.get, None):
        if timeout_s:
            # This watchdog ends the process even if a decoder holds the interpreter's lock or the parent has died.
            faulthandler.dump_traceback_later(timeout_s, exit=True)
        try:
            answer: tuple[object, Exception | None] = resolve_name(function)(*pickle.loads(arguments)), None
        except Exception as error:
            answer = None, error
        faulthandler.cancel_dump_traceback_later()
        answers.write(b"\n" + _ANSWER_MARK + b"\n" + pickle.dumps(answer))
        answers.flush()
        if last:
            os._exit(0)  # An ordinary exit would wait for the pipe that the listening thread holds.
