"""The `net_params` of the study's backbones, and of GPSE itself."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from gnn_lspe.data.encodings.interface import Options
from gnn_lspe.nets.params import NO_ENCODING, BaseParams, Depth, PredictorParams, Rate

MAP_KEYS = ("pe_map", "pe_batch_norm", "pe_dropout_in", "pe_dropout_out")


class StudyParams(PredictorParams):
    """The encoding is mapped to `pe_dim` columns. As an input, they follow the atoms' `hidden_dim - pe_dim`."""

    pe_dim: Annotated[int, Field(ge=1, le=8192)] = Field(default_factory=lambda given: given.get("hidden_dim", 0) // 2)
    pe_map: Literal["linear", "mlp"] = "linear"
    pe_batch_norm: bool = True
    pe_dropout_in: Rate = 0.0
    pe_dropout_out: Rate = 0.0
    input_batch_norm: bool = False
    rand_replaces_atoms: bool = False  # G1

    @model_validator(mode="after")
    def _encoding_fits(self) -> Self:
        if self.encoding_use == "input" and self.pe_dim > self.hidden_dim:
            raise ValueError(f"pe_dim ({self.pe_dim}) is a part of hidden_dim ({self.hidden_dim}), so cannot exceed it")
        return self

    @property
    def blind(self) -> bool:
        """Whether noise takes the place of the atoms."""
        return self.pe_init == "rand" and self.pe_use == "input" and self.rand_replaces_atoms

    def code_options(self) -> dict[str, Any]:
        return super().code_options() | {"rand_replaces_atoms": True}

    def encoding_options(self) -> Options:
        options = super().encoding_options()
        if self.pe_init == "rand":
            return replace(options, pos_enc_dim=self.hidden_dim if self.blind else self.pe_dim)
        return options

    def idle(self) -> dict[str, str]:
        reasons = super().idle()
        if self.pe_init == "no_pe":
            reasons |= dict.fromkeys(("pe_dim", *MAP_KEYS), NO_ENCODING)
        elif self.pe_use == "output":
            keys = MAP_KEYS if self.pe_init == "rand" else ("pe_dim", *MAP_KEYS)
            reasons |= dict.fromkeys(keys, "the encoding joins the output as it is. Change pe_use")
        elif self.pe_init == "eigenpairs":
            reasons |= dict.fromkeys(MAP_KEYS, "eigenpairs have a map of their own")
        if self.pe_init == "rand":
            reasons |= dict.fromkeys(("pos_enc_dim", *MAP_KEYS), "the noise is pe_dim wide, and is not mapped")
        if (self.pe_init, self.pe_use) != ("rand", "input"):
            reasons["rand_replaces_atoms"] = "it is for pe_init: rand, as an input"
        return reasons


class StackParams(StudyParams):
    input_layer: bool = False
    residual: bool = True
    batch_norm: bool = True
    l2_norm: bool = False  # G20

    def code_options(self) -> dict[str, Any]:
        return super().code_options() | {"l2_norm": True}


class GatedGINEParams(StudyParams):
    readout: Literal["mean", "sum", "max", "sum+mean"] = "sum+mean"  # type: ignore[assignment]
    pe_batch_norm: bool = False


class AttentionParams(StudyParams):
    n_heads: Depth = 4
    attention_dropout: Rate = 0.0

    @property
    def heads(self) -> int:
        return self.n_heads

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.heads and self.hidden_dim % self.heads:
            raise ValueError(f"n_heads ({self.n_heads}) must divide hidden_dim ({self.hidden_dim})")
        if self.heads and self.lspe and self.pe_dim % self.heads:
            raise ValueError(f"n_heads ({self.n_heads}) must divide pe_dim ({self.pe_dim}), the learned stream's width")
        return self


class GPSParams(AttentionParams):
    attention: bool = False  # G4

    @property
    def heads(self) -> int:
        return self.n_heads * self.attention

    def idle(self) -> dict[str, str]:
        keys = () if self.attention else ("n_heads", "attention_dropout")
        return super().idle() | dict.fromkeys(keys, "there is no attention branch. Set attention")


class GPSEParams(BaseParams):
    """The encoder, its heads and its loss. `gpse` has the net."""

    input_dim: Annotated[int, Field(ge=1, le=1024)] = 20
    constant_input: bool = False
    residual: bool = True
    batch_norm: bool = True
    l2_norm: bool = False  # G20, G21
    bias: bool = False  # G20, G21
    head_dim: Annotated[int, Field(ge=1, le=8192)] = Field(default_factory=lambda given: given.get("hidden_dim"))  # G21
    shared_graph_head: bool = False  # G21
    pool_virtual_node: bool = False  # G21
    loss_terms: Literal["sum", "mean"] = "sum"  # G22
    cosine_groups: Literal["graph", "shifted"] = "graph"  # G10

    def code_options(self) -> dict[str, Any]:
        switches = dict.fromkeys(("l2_norm", "bias", "shared_graph_head", "pool_virtual_node"), True)
        return super().code_options() | switches | {"head_dim": 32, "loss_terms": "mean", "cosine_groups": "shifted"}

    def idle(self) -> dict[str, str]:
        return {} if self.loss_terms == "mean" else {"cosine_groups": "it is for loss_terms: mean"}
