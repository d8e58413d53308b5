"""YOLO's head: how its numbers become boxes, which places answer for an object, and the loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torchvision.ops import box_iou, complete_box_iou_loss, distance_box_iou_loss

from export.networks.base import Target
from export.networks.design import Design
from export.networks.parts import ConvLayer

_LEAST_ANCHOR_IOU = 0.213
"""As in YOLOv4, every anchor this like an object answers for it."""
_LARGEST_GROWTH = 4.0
_OBJECT_PRIOR = -5.5
_BOX_WEIGHT = 5.0


class Head(nn.Module):
    """A place predicts centres up to a cell away from its origin: its cell's middle, or its corner of the grid."""

    anchors: Tensor

    def __init__(self, channels: int, anchors: Tensor, stride: int, design: Design) -> None:
        super().__init__()
        self.stride, self.classes = stride, len(design.classes)
        self.origin = 0.0 if "corner-centres" in design.improvements else 0.5
        self.register_buffer("anchors", anchors, persistent=False)
        self.widen = ConvLayer(channels, 2 * channels, 3)
        self.predictor = nn.Conv2d(2 * channels, len(anchors) * (5 + self.classes), 1)
        nn.init.normal_(self.predictor.weight, std=0.01)
        priors = torch.tensor([0, 0, 0, 0, _OBJECT_PRIOR, *[0] * self.classes])
        self.predictor.bias = nn.Parameter(priors.repeat(len(anchors)))

    def forward(self, x: Tensor) -> Tensor:
        """Pictures x rows x columns x anchors x (x, y, width, height, objectness, each class)."""
        table = self.predictor(self.widen(x)).permute(0, 2, 3, 1)
        return table.reshape(-1, int(x.shape[2]), int(x.shape[3]), len(self.anchors), 5 + self.classes)

    def decode(self, table: Tensor) -> tuple[Tensor, Tensor]:
        rows, columns, count = map(int, table.shape[1:4])
        places = torch.cartesian_prod(*(torch.arange(side) for side in (rows, columns, count))).to(table.device)
        table = table.reshape(-1, rows * columns * count, 5 + self.classes)
        boxes = self.boxes(table, places[:, [1, 0]], self.anchors[places[:, 2]])
        return boxes, table[..., 4:5].sigmoid() * table[..., 5:].sigmoid()

    def boxes(self, table: Tensor, cells: Tensor, anchors: Tensor) -> Tensor:
        centres = table[..., :2].sigmoid() * (2 * self.stride) + (cells + self.origin - 1) * self.stride
        halves = table[..., 2:4].clamp(max=_LARGEST_GROWTH).exp() * (anchors / 2)
        return torch.cat([centres - halves, centres + halves], -1)

    def places_for(self, centres: Tensor, rows: int, columns: int) -> tuple[Tensor, Tensor]:
        """For each centre the nearest place and the next across and down, and whether each of the three exists."""
        position = centres / self.stride - self.origin
        last = position.new_tensor([columns - 1, rows - 1])
        nearest = torch.minimum(position.round().clamp(min=0), last)
        steps = torch.diag_embed(torch.where(position < nearest, -1, 1))
        cells = torch.cat([nearest[:, None], nearest[:, None] + steps], 1)
        return cells.long(), ((cells >= 0) & (cells <= last)).all(2)


def yolo_losses(heads: Sequence[Head], tables: Sequence[Tensor], targets: Sequence[Target]) -> dict[str, Tensor]:
    """CIoU for the boxes. Objectness learns the IoU that its box reaches, so the best box of an object wins NMS."""
    boxes, classes = (torch.cat(parts) for parts in zip(*targets, strict=True))
    pictures = torch.cat([torch.full_like(target.classes, at) for at, target in enumerate(targets)])
    losses, count = torch.zeros(3, device=boxes.device), 0
    for head, table, suits in zip(heads, tables, _suitable_anchors(heads, boxes), strict=True):
        cells, exists = head.places_for((boxes[:, :2] + boxes[:, 2:]) / 2, *table.shape[1:3])
        owner, neighbour, anchor = (exists[:, :, None] & suits[:, None]).nonzero().unbind(1)
        cells = cells[owner, neighbour]
        places = pictures[owner], cells[:, 1], cells[:, 0], anchor
        chosen = table[places]
        found = head.boxes(chosen, cells, head.anchors[anchor])
        objectness = torch.zeros_like(table[..., 4])
        objectness[places] = (1 - distance_box_iou_loss(found.detach(), boxes[owner])).clamp(min=0)
        labels = one_hot(classes[owner], head.classes).float()
        parts = (
            _BOX_WEIGHT * complete_box_iou_loss(found, boxes[owner], "sum"),
            binary_cross_entropy_with_logits(table[..., 4], objectness, reduction="sum"),
            binary_cross_entropy_with_logits(chosen[:, 5:], labels, reduction="sum"),
        )
        losses, count = losses + torch.stack(parts), count + len(owner)
    return dict(zip(("box", "object", "class"), losses / max(count, len(targets)), strict=True))


def _suitable_anchors(heads: Sequence[Head], boxes: Tensor) -> Sequence[Tensor]:
    """For each head, objects x anchors. Every object has one at least, and none on a grid too coarse to place it."""
    sizes, anchors = boxes[:, 2:] - boxes[:, :2], torch.cat([head.anchors for head in heads])
    overlaps = box_iou(*(nn.functional.pad(each, (2, 0)) for each in (sizes, anchors)))
    strides = torch.cat([torch.full_like(head.anchors[:, 0], head.stride) for head in heads])
    overlaps *= strides <= sizes.prod(1, keepdim=True).sqrt().clamp(min=heads[0].stride)
    suits = overlaps >= overlaps.amax(1, keepdim=True).clamp(max=_LEAST_ANCHOR_IOU)
    return suits.split([len(head.anchors) for head in heads], 1)
