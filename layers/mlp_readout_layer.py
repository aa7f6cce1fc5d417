"""The MLP that maps a pooled graph to its prediction."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional


class MLPReadout(nn.Module):
    """Two hidden layers, each half as wide as the last, with dropout before each."""

    def __init__(self, input_dim: int, output_dim: int, dropout: float = 0.0) -> None:
        super().__init__()
        widths = [input_dim, input_dim // 2, input_dim // 4, output_dim]
        self.FC_layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.FC_layers
        for linear in hidden:
            x = linear(functional.dropout(x, self.dropout, self.training)).relu()
        scores: Tensor = last(x)
        return scores
