"""Adam, AdamW or Muon, with a rate cut on plateaus or a warm-up and a cosine.

This calls torch's fused Adam directly. `torch.optim.Optimizer`, which its schedulers need, imports
the compiler stack, adding 1.5 s to every start, and takes twice as long per step.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from gnn_lspe.train.config import Params
from gnn_lspe.train.muon import muon_step

MOMENTS = ("exp_avg", "exp_avg_sq", "step")
IDLE_RATE = 1e-6  # The share of the rate at which the study's warm-up starts (G18).
MIN_IMPROVEMENT, MIN_CUT = 1e-4, 1e-8  # As in torch's ReduceLROnPlateau.


@dataclass
class Schedule:
    lr: float
    best: float = math.inf
    bad_epochs: int = 0


class Optimiser:
    def __init__(self, net: nn.Module, params: Params) -> None:
        self.params, self.schedule = params, Schedule(params.init_lr)
        self.parameters = dict(net.named_parameters())
        hidden = {name for name, x in self.parameters.items() if x.dim() == 2 and ".layers." in f".{name}"}
        self.by_muon = hidden if params.optimizer == "muon" else set()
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
        rows = {name: (x, x.grad, *self.state[name]) for name, x in self.parameters.items() if x.grad is not None}
        self.steps += torch.tensor([name in rows for name in self.parameters]).to(self.steps.device, non_blocking=True)
        if limit := self.params.clip_grad_norm:
            every = [row[1] for row in rows.values()]
            torch._foreach_mul_(every, (limit / (torch.stack(torch._foreach_norm(every)).norm() + 1e-6)).clamp(max=1))
        matrices = [rows.pop(name) for name in list(rows) if name in self.by_muon]
        muon_step(matrices, self.schedule.lr, self.params.weight_decay)
        parameters, grads, means, squares, steps = zip(*rows.values(), strict=True)
        (torch._fused_adam_ if self.params.optimizer == "adam" else torch._fused_adamw_)(
            parameters, grads, means, squares, [], steps, lr=self.schedule.lr, weight_decay=self.params.weight_decay,
            beta1=0.9, beta2=0.999, eps=1e-8, amsgrad=False, maximize=False,
        )  # fmt: skip

    def start_epoch(self, epoch: int) -> None:
        params, warmup = self.params, self.params.warmup_epochs
        if params.schedule != "cosine":
            return
        if epoch >= warmup:
            factor = (1 + math.cos(math.pi * (epoch - warmup) / max(params.epochs - warmup, 1))) / 2
        else:
            factor = max(IDLE_RATE, epoch / warmup) if params.idle_first_epoch else (epoch + 1) / (warmup + 1)
        self.schedule.lr = params.init_lr * factor

    @property
    def exhausted(self) -> bool:
        """Whether the rate has fallen so far that training stops."""
        params = self.params
        return params.schedule == "plateau" and params.at_min_lr == "stop" and self.schedule.lr < params.min_lr

    def end_epoch(self, valid_loss: float) -> None:
        schedule, params = self.schedule, self.params
        if params.schedule != "plateau":
            return
        schedule.bad_epochs += 1
        if valid_loss < schedule.best * (1 - MIN_IMPROVEMENT):
            schedule.best, schedule.bad_epochs = valid_loss, 0
        if schedule.bad_epochs > params.lr_schedule_patience:
            lower = max(schedule.lr * params.lr_reduce_factor, params.min_lr * (params.at_min_lr == "hold"))
            schedule.lr, schedule.bad_epochs = lower if schedule.lr - lower > MIN_CUT else schedule.lr, 0

    def state_dict(self) -> dict[str, Tensor]:
        return {f"{name}/{key}": x for name, state in self.state.items() for key, x in zip(MOMENTS, state, strict=True)}

    def load(self, saved: dict[str, Tensor], schedule: Schedule) -> None:
        self.schedule = schedule
        for key, tensor in self.state_dict().items():
            tensor.copy_(saved[key])
