"""Writing trained networks into a model set's folder, and reading them back."""

import copy
import shutil
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from CIMTAnalysisLib.errors import CimtError
from CIMTAnalysisLib.stages.networks import Stage


def save_network(network: nn.Module, example: torch.Tensor, folder: Path, stage: Stage) -> None:
    """Write the torch weights, and an ONNX file that takes any batch and picture size."""
    folder.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).to("cpu", torch.float32, memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    torch.save(network.state_dict(), folder / f"{stage}.pt")
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but unlike its successor it writes no source paths into the file.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (example.contiguous(),),
            folder / f"{stage}.onnx",
            input_names=["input"],
            output_names=["output"],
            dynamic_axes={"input": {0: "samples", 2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,
            external_data=False,
        )
    # OpenCV 4 loads only a network that declares one size; it then runs any other.
    model = onnx.load(folder / f"{stage}.onnx")
    for dimension, size in zip(model.graph.input[0].type.tensor_type.shape.dim, example.shape, strict=True):
        dimension.dim_value = size
    onnx.save(model, folder / f"{stage}.onnx")


def read_weights(folder: Path, stage: Stage) -> dict[str, torch.Tensor]:
    if not (path := folder / f"{stage}.pt").is_file():
        raise CimtError(f"The model set in {folder} has no {path.name}, so it cannot be trained further.", "models")
    return torch.load(path, map_location="cpu", weights_only=True)


def copy_network(stage: Stage, source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for path in source.glob(f"{stage}.*"):
        shutil.copyfile(path, target / path.name)
