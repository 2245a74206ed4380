"""Model sets: a folder with three ONNX networks, and a description that names the method they were trained for."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.records import check_format_version
from CIMTAnalysisLib.stages.default.method import DefaultMethod
from CIMTAnalysisLib.stages.method import Method
from CIMTAnalysisLib.stages.networks import Networks
from CIMTAnalysisLib.stages.shin2016.method import Shin2016Method

METHODS: dict[str, Callable[[Networks], Method]] = {"default": DefaultMethod, "shin2016": Shin2016Method}
FORMAT_VERSION = 1
DESCRIPTION_FILE = "model_set.json"
_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the models inside the package; a checkout and the Slicer extension hold them beside it.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


@dataclass(frozen=True, eq=False)
class ModelSet(Networks):
    method_name: str
    """A key of `METHODS`."""
    version: str
    """A digest of the networks and the description."""

    @cached_property
    def method(self) -> Method:
        """The three stages, running on these networks."""
        return METHODS[self.method_name](self)


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{DESCRIPTION_FILE}"))


def load_models(name_or_folder: str | Path = "default") -> ModelSet:
    """A shipped model set by its name, or any other by its folder."""
    folder = SHIPPED / name_or_folder if name_or_folder in shipped_names() else Path(name_or_folder).resolve()
    if not (folder / DESCRIPTION_FILE).is_file():
        raise CimtError(
            f"There is no model set '{name_or_folder}'. "
            f"Name one of {', '.join(shipped_names())}, or a folder that holds {DESCRIPTION_FILE}.",
            "models",
        )
    files = [folder / DESCRIPTION_FILE, *sorted(folder.glob("*.onnx"))]
    return _load(folder, tuple((path, path.stat().st_mtime_ns) for path in files))


def write_description(folder: Path, name: str, method: str, parameters: dict[str, Any] | None = None) -> None:
    description = {"format_version": FORMAT_VERSION, "name": name, "method": method, "parameters": parameters or {}}
    (folder / DESCRIPTION_FILE).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")


@lru_cache(maxsize=8)
def _load(folder: Path, stamped_files: tuple[tuple[Path, int], ...]) -> ModelSet:
    """The time stamps are part of the cache key, so that a retrained folder is read again."""
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        check_format_version(description["format_version"], FORMAT_VERSION, f"The model set {folder.name}", "models")
        if description["method"] not in METHODS:
            raise ValueError(f"there is no method '{description['method']}'")
        digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
        for path, _ in stamped_files[1:]:
            digest.update(path.read_bytes())
        name, parameters, method = (description[key] for key in ("name", "parameters", "method"))
        return ModelSet(folder, name, parameters, method, digest.hexdigest()[:12])
    except (ValueError, KeyError, TypeError) as error:
        raise CimtError(f"{DESCRIPTION_FILE} in {folder.name} is damaged: {error}.", "models") from error
