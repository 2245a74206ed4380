"""The `cimt` command. Each subcommand is a module here with `add_arguments(parser)` and `run(args)`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from CIMTAnalysisLib import __version__
from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.garbage import without_collecting

COMMANDS = {
    "demo": "measure a simulated clip and compare the result with its truth",
    "analyze": "measure the intima-media thickness of clips or stills",
    "frames": "list the end-diastolic frames of loops",
    "info": "show what is read from files",
    "cohort": "measure a whole study",
    "train": "train or fine-tune a model set",
    "evaluate": "score a model set against known truth or tracings",
}
WRONG_CALL = 2
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0 when every input gave a result, 1 when one was refused, 2 for a wrong call."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file's name may hold letters that the console's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with without_collecting():
            parser = _parser(arguments[0] if arguments else None)
            if argv is None:
                gc.freeze()  # The process is our own, and keeps the imported libraries until it ends.
        args = parser.parse_args(arguments)
        return import_module(f"{__name__}.{args.command}").run(args)
    except SystemExit as stop:
        return int(stop.code or 0)
    except BrokenPipeError:
        # The program that reads the output, such as `head`, has ended. Python's last flush would fail as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (CimtError, OSError) as error:
        print(f"cimt: {error}", file=sys.stderr)
        return WRONG_CALL
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser(called: str | None) -> argparse.ArgumentParser:
    """Only the called command is imported, since imports are most of a short run."""
    parser = argparse.ArgumentParser(prog="cimt", description="Carotid intima-media thickness from ultrasound clips.")
    parser.add_argument("--version", action="version", version=f"CIMTAnalysis {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == called:
            import_module(f"{__name__}.{name}").add_arguments(command)
    return parser
