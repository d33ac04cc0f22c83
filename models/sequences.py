"""Reading padded sequences backwards."""

import torch


def mirrored(states: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """Reverses each row of (batch, steps, width) within its own length, so padding stays last."""
    steps = torch.arange(states.shape[1], device=states.device)[None]
    order = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    return states.gather(1, order[:, :, None].expand_as(states))
