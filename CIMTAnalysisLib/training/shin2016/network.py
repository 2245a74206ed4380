"""Table 1's network."""

from torch import nn

from CIMTAnalysisLib.stages.networks import Stage


def lenet(stage: Stage) -> nn.Sequential:
    """The fully connected layers are written as the convolutions that the table gives, so that the network slides.

    Stage 1 takes 32 x 32 patches and needs ceil mode to get the table's sizes. The other two take 35 x 35, where
    floor mode ends in the same 5 x 5. The softmax is applied outside. The paper names no activation.
    """
    is_frames = stage is Stage.FRAMES
    network = nn.Sequential(
        nn.Conv2d(1, 64, 5),
        nn.MaxPool2d(3, 2, ceil_mode=is_frames),
        nn.ReLU(),
        nn.Conv2d(64, 64, 5),
        nn.MaxPool2d(3, 2, ceil_mode=is_frames),
        nn.ReLU(),
        nn.Conv2d(64, 250, 5),
        nn.ReLU(),
        nn.Conv2d(250, 2 if is_frames else 3, 1),
    )
    for layer in list(network)[:-1]:
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    return network
