import pytest
import torch

from training import loop
from training.checkpoints import Checkpoints


def train(folder, interrupt_at=None):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    calls = []

    def loss(chance):
        if len(calls) == interrupt_at:
            raise KeyboardInterrupt
        calls.append(None)
        inputs = torch.tensor(chance.normal(size=(16, 4))).float()
        return (module(inputs)[:, 0] - inputs.sum(dim=1)).square().mean()

    losses = loop.Loop(Checkpoints(folder), torch.device("cpu"), 0).run(
        "a", "", module, loss, 30, 0.05
    )
    return losses, module[0].weight.tolist(), len(calls)


def test_an_interrupted_run_goes_on_to_the_result_of_an_uninterrupted_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    losses, weights, _ = train(tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", interrupt_at=12)
    assert train(tmp_path / "broken") == (losses, weights, 18)
    assert losses[-1] < losses[0]
