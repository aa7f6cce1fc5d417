"""BatchNorm that can train on a single atom."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional


class BatchNorm(nn.BatchNorm1d):
    """`nn.BatchNorm1d`, except that fewer than two rows use the running statistics and leave them alone."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1:
            return super().forward(x)
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


def joint_batch_norm(norms: Sequence[BatchNorm], x: Tensor) -> Tensor:
    """Apply `norms` to consecutive blocks of x's columns, in one pass."""
    weight, bias, mean, variance = (
        torch.cat([getattr(norm, name) for norm in norms]) for name in ("weight", "bias", "running_mean", "running_var")
    )
    first = norms[0]
    training = first.training and len(x) > 1
    x = functional.batch_norm(x, mean, variance, weight, bias, training, first.momentum or 0.0, first.eps)
    if training:
        for name, joint in (("running_mean", mean), ("running_var", variance)):
            torch._foreach_copy_([getattr(norm, name) for norm in norms], joint.chunk(len(norms)))
        torch._foreach_add_([cast(Tensor, norm.num_batches_tracked) for norm in norms], 1)
    return x
