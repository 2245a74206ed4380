"""Trained networks to and from a model set's folder."""

import copy
import warnings
from pathlib import Path

import onnx
import torch
from torch import nn

from CIMTAnalysisLib.stages.networks import Stage


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def save_network(network: nn.Module, example: torch.Tensor, folder: Path, stage: Stage) -> None:
    """Write the torch weights, and an ONNX file that takes any batch and picture size."""
    folder.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).cpu().float().eval()
    torch.save(network.state_dict(), folder / f"{stage}.pt")
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but unlike its successor it writes no source paths into the file.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            (example.cpu(),),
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


def load_weights(network: nn.Module, folder: Path, stage: Stage) -> None:
    network.load_state_dict(torch.load(folder / f"{stage}.pt", map_location="cpu", weights_only=True))
