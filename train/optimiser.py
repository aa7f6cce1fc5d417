"""The original's optimiser and schedule: Adam with L2 weight decay, and a rate cut on plateaus.

This calls torch's fused Adam directly. `torch.optim.Optimizer`, which its schedulers need, imports
the compiler stack, adding 1.5 s to every start, and takes twice as long per step.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gnn_lspe.train.config import Params

MOMENTS = ("exp_avg", "exp_avg_sq", "step")
MIN_IMPROVEMENT, MIN_CUT = 1e-4, 1e-8  # As in torch's ReduceLROnPlateau.


@dataclass
class Schedule:
    lr: float
    best: float = math.inf
    bad_epochs: int = 0


class Adam:
    def __init__(self, net: nn.Module, params: Params) -> None:
        self.params, self.schedule = params, Schedule(params.init_lr)
        self.parameters = dict(net.named_parameters())
        self.steps = torch.zeros(len(self.parameters), device=next(net.parameters()).device)
        self.state = {
            name: (torch.zeros_like(tensor), torch.zeros_like(tensor), step)
            for (name, tensor), step in zip(self.parameters.items(), self.steps, strict=True)
        }

    def zero_grad(self) -> None:
        for parameter in self.parameters.values():
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Parameters without a gradient are skipped, so they do not decay."""
        rows = [(x, x.grad, *self.state[name]) for name, x in self.parameters.items()]
        self.steps += torch.tensor([row[1] is not None for row in rows]).to(self.steps.device, non_blocking=True)
        parameters, grads, means, squares, steps = zip(*(row for row in rows if row[1] is not None), strict=True)
        torch._fused_adam_(
            parameters, grads, means, squares, [], steps, lr=self.schedule.lr, weight_decay=self.params.weight_decay,
            beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False,
        )  # fmt: skip

    def end_epoch(self, valid_loss: float) -> None:
        schedule = self.schedule
        schedule.bad_epochs += 1
        if valid_loss < schedule.best * (1 - MIN_IMPROVEMENT):
            schedule.best, schedule.bad_epochs = valid_loss, 0
        if schedule.bad_epochs > self.params.lr_schedule_patience:
            lower = schedule.lr * self.params.lr_reduce_factor
            schedule.lr, schedule.bad_epochs = lower if schedule.lr - lower > MIN_CUT else schedule.lr, 0

    def state_dict(self) -> dict[str, Tensor]:
        return {f"{name}/{key}": x for name, state in self.state.items() for key, x in zip(MOMENTS, state, strict=True)}

    def load(self, saved: dict[str, Tensor], schedule: Schedule) -> None:
        self.schedule = schedule
        for key, tensor in self.state_dict().items():
            tensor.copy_(saved[key])
