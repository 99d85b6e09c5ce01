"""The training loop, for any model whose loss on a random batch can be had."""

import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

STEPS_PER_REPORT = 100


def fit(name: str, model: nn.Module, next_loss: Callable[[], Tensor], steps: int, peak_learning_rate: float) -> None:
    model.train()
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, peak_learning_rate, total_steps=steps, pct_start=0.1)
    started = time.process_time()
    losses: list[float] = []
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        loss = next_loss()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), max_norm=5, error_if_nonfinite=True)
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % STEPS_PER_REPORT == 0 or step == steps:
            recent, spent = statistics.fmean(losses[-STEPS_PER_REPORT:]), time.process_time() - started
            print(f"{name}: step {step} of {steps}, loss {recent:.3f}, {spent:.0f} CPU seconds", flush=True)
