"""ASIM's layers, under the names that Pei et al. (MSR 2021) give them.

Shapes: B pairs, n and m tokens on the two sides. A mask is true on tokens and false on padding.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm


def dense(inputs: int, outputs: int, gain: float = 1) -> nn.Module:
    layer = nn.Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=gain * math.sqrt(2 / inputs))
    nn.init.zeros_(layer.bias)
    return weight_norm(layer)


def shortcut(*outputs: Tensor) -> Tensor:
    """Shortcut connections join where a residual one would add, leaving features unchanged."""
    return torch.cat(outputs, dim=-1)


class WordEmbedding(nn.Module):
    """Takes frozen token vectors from any embedder, and may narrow them."""

    def __init__(self, width: int, narrowed: int | None, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.narrow = dense(width, narrowed) if narrowed else nn.Identity()

    def forward(self, tokens: Tensor) -> Tensor:  # [B, n, width] -> [B, n, narrowed or width]
        return self.dropout(self.narrow(tokens))


class BiLSTM(nn.Module):
    """The input encoding layer, and also the heart of the matching composition layer.

    Each row is reversed within its own length, so padding never reaches the backward pass.
    Packed sequences would do that too, but they miss the CPU's fused kernel.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, units, batch_first=True)
        self.leftward = nn.LSTM(inputs, units, batch_first=True)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # [B, n, inputs] -> [B, n, 2 × units]
        places = torch.arange(x.shape[1], device=x.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - places, places)

        def reverse(rows: Tensor) -> Tensor:
            return rows.gather(1, mirrored.unsqueeze(-1).expand_as(rows))

        return torch.cat([self.rightward(x)[0], reverse(self.leftward(reverse(x))[0])], dim=-1)


class Attention(nn.Module):
    def forward(
        self, x: Tensor, y: Tensor, x_mask: Tensor, y_mask: Tensor
    ) -> tuple[Tensor, Tensor]:  # [B, n, k], [B, m, k] -> each side as told by the other
        scores = self.scores(x, y)
        over_y = scores.masked_fill(~y_mask.unsqueeze(1), -math.inf).softmax(dim=2)
        over_x = scores.masked_fill(~x_mask.unsqueeze(2), -math.inf).softmax(dim=1)
        return over_y @ y, over_x.transpose(1, 2) @ x

    def scores(self, x: Tensor, y: Tensor) -> Tensor:  # -> [B, n, m]
        return x @ y.transpose(1, 2) / math.sqrt(x.shape[-1])


class Fusion(nn.Module):
    def __init__(self, inputs: int, units: int, dropout: float, view_dropout: float = 0) -> None:
        super().__init__()
        self.dropout = nn.Dropout(view_dropout)
        self.plain, self.difference, self.product = (
            nn.Sequential(dense(2 * inputs, units), nn.GELU()) for _ in range(3)
        )
        self.join = nn.Sequential(nn.Dropout(dropout), dense(3 * units, units), nn.GELU())

    def forward(self, x: Tensor, aligned: Tensor) -> Tensor:  # 2 × [B, n, inputs] -> [B, n, units]
        views = [
            self.plain(self.dropout(torch.cat([x, aligned], dim=-1))),
            self.difference(self.dropout(torch.cat([x, x - aligned], dim=-1))),
            self.product(self.dropout(torch.cat([x, x * aligned], dim=-1))),
        ]
        return self.join(torch.cat(views, dim=-1))


class MatchingComposition(nn.Module):
    def __init__(self, inputs: int, units: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.compose = BiLSTM(inputs, units)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:  # -> [B, n, inputs + 2 × units]
        return shortcut(x, self.compose(self.dropout(x), mask))


class Prediction(nn.Module):
    def __init__(self, inputs: int, units: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.classify = nn.Sequential(
            nn.Dropout(dropout),
            dense(4 * inputs, units),
            nn.GELU(),
            nn.Dropout(dropout),
            dense(units, classes, gain=0.1),
        )

    def forward(self, x: Tensor, y: Tensor, x_mask: Tensor, y_mask: Tensor) -> Tensor:  # [B, C]
        x = x.masked_fill(~x_mask.unsqueeze(-1), -math.inf).amax(dim=1)
        y = y.masked_fill(~y_mask.unsqueeze(-1), -math.inf).amax(dim=1)
        return self.classify(torch.cat([x, y, x - y, x * y], dim=-1))
