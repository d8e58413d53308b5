"""A small U-shaped network that looks far along the track and answers for each cell."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.cab.track.strip import CHANNELS, COLUMNS

# What is taken from each channel of the input, and what it is then divided by.
MIDDLES = (128, 128, 128, 128, 128, 128, 128)
RANGES = (96, 96, 96, 24, 24, 24, 96)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, reach: int = 1) -> nn.Module:
    padding = (kernel - 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (padding * reach, padding), (reach, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class TrackNetwork(nn.Module):
    """Logits: for each cell a thing's foot, its body and that it is unreadable, and for each row of cells the rails."""

    middles: Tensor
    gains: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("middles", torch.tensor(MIDDLES).float().view(1, -1, 1, 1))
        self.register_buffer("gains", 1 / torch.tensor(RANGES).view(1, -1, 1, 1))
        self.stem = nn.Sequential(_layer(CHANNELS, 16, 4, 2), _layer(16, 32, 4, 2))
        # A line at the rails' place means something else than one beside it.
        self.columns = nn.Parameter(torch.zeros(1, 32, 1, COLUMNS // 4))
        self.fine = _layer(32, 32)
        self.to_middle = _layer(32, 64, 3, 2)
        self.middle = nn.ModuleList([_layer(64, 64), _layer(64, 64)])
        self.to_coarse = _layer(64, 96, 3, 2)
        self.coarse = nn.ModuleList([_layer(96, 96), _layer(96, 96, reach=2)])
        self.from_coarse = _layer(96, 64, 1)
        self.middle_again = _layer(64, 64)
        self.from_middle = _layer(64, 32, 1)
        self.fine_again = _layer(32, 32)
        self.answers = nn.Conv2d(32, 4, 1)
        self.answers.bias = nn.Parameter(torch.tensor([-4.0, -3.0, -3.0, 0.0]))

    def forward(self, strip: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.stem((strip.float() - self.middles) * self.gains)
        fine = fine + self.fine(fine + self.columns.to(fine.dtype))
        middle = self.to_middle(fine)
        for layer in self.middle:
            middle = middle + layer(middle)
        coarse = self.to_coarse(middle)
        for layer in self.coarse:
            coarse = coarse + layer(coarse)
        middle = middle + functional.interpolate(self.from_coarse(coarse), scale_factor=2.0)
        middle = middle + self.middle_again(middle)
        fine = self.fine_again(fine + functional.interpolate(self.from_middle(middle), scale_factor=2.0))
        with torch.autocast("cpu", enabled=False):
            answers = self.answers(fine.float())
        return answers[:, :3], answers[:, 3].mean(2)
