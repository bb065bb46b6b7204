"""Plain cosines between two sides' token vectors, which the paper's ASIM does not use.

They mean the same on every site, while the learned layers know only the topics they trained on.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

TOKEN_FEATURES = 3
_KERNEL_CENTRES = (0.15, 0.3, 0.45, 0.6, 0.75, 0.9)
_TITLE_TOKENS = 14  # about a title's length
PAIR_FEATURES = 1 + 2 * (len(_KERNEL_CENTRES) + 4)


class Similarity(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(PAIR_FEATURES, classes)
        self.curved = nn.Sequential(nn.Linear(PAIR_FEATURES, 32), nn.GELU(), nn.Linear(32, classes))

    def forward(
        self, x: Tensor, y: Tensor, x_mask: Tensor, y_mask: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:  # -> logits [B, C], [B, n, 3], [B, m, 3]
        x_gist, y_gist = normalize(_mean(x, x_mask), dim=-1), normalize(_mean(y, y_mask), dim=-1)
        x, y = normalize(x, dim=-1), normalize(y, dim=-1)
        cosines = x @ y.transpose(1, 2)  # [B, n, m]
        x_best = cosines.masked_fill(~y_mask.unsqueeze(1), -1).amax(dim=2)
        y_best = cosines.masked_fill(~x_mask.unsqueeze(2), -1).amax(dim=1)
        x_tokens, x_summary = side_features(x, x_mask, x_best, x_gist, y_gist)
        y_tokens, y_summary = side_features(y, y_mask, y_best, y_gist, x_gist)
        whole = 2.5 * centred((x_gist * y_gist).sum(-1, keepdim=True))
        summary = torch.cat([whole, x_summary, y_summary], dim=-1)
        return self.linear(summary) + self.curved(summary), x_tokens, y_tokens


def side_features(
    tokens: Tensor, mask: Tensor, best: Tensor, own_gist: Tensor, other_gist: Tensor
) -> tuple[Tensor, Tensor]:
    to_gists = tokens @ torch.stack([other_gist, own_gist], dim=-1)
    per_token = centred(torch.cat([best.unsqueeze(-1), to_gists], dim=-1))
    # A token matters as far as it carries its own side's meaning.
    weight = to_gists[..., 1].clamp(min=0.01).square() * mask
    in_title = torch.arange(mask.shape[1], device=mask.device) < _TITLE_TOKENS
    histogram = torch.exp(
        -0.5 * ((best.unsqueeze(-1) - best.new_tensor(_KERNEL_CENTRES)) / 0.1) ** 2
    )
    summary = [
        3 * _mean(histogram, weight),
        _mean(per_token[..., :2], weight * in_title),
        _mean(per_token[..., 2:], mask),
        mask.sum(1, keepdim=True).float().log() - 3.5,
    ]
    return per_token, torch.cat(summary, dim=-1)


def _mean(values: Tensor, weight: Tensor) -> Tensor:  # [B, n, k], [B, n] -> [B, k]
    return (weight.unsqueeze(1).to(values) @ values)[:, 0] / weight.sum(1, keepdim=True)


def centred(cosine: Tensor) -> Tensor:
    return (cosine - 0.4) * 4
