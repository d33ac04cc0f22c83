"""Kim's TextCNN, on static word vectors or on ELMo's."""

import torch
from torch import nn

from models.elmo import Elmo

_WIDTHS = (1, 2, 3)
_FILTERS = 96


class TextCnn(nn.Module):
    """`embed` turns (batch, words), where 0 is padding, into (batch, words, width)."""

    def __init__(self, embed: nn.Embedding | Elmo, classes: int) -> None:
        super().__init__()
        self.embed = embed
        self.filters = nn.ModuleList(
            nn.Conv1d(embed.embedding_dim, _FILTERS, width) for width in _WIDTHS
        )
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(_FILTERS * len(_WIDTHS), classes))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        mask = (ids > 0).float()[:, None]
        words = self.embed(ids).transpose(1, 2) * mask
        pooled = [
            (layer(nn.functional.pad(words, (0, width - 1))).relu() * mask).amax(dim=2)
            for width, layer in zip(_WIDTHS, self.filters, strict=True)
        ]
        logits: torch.Tensor = self.output(torch.cat(pooled, dim=1))
        return logits
