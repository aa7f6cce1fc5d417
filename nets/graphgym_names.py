"""The names that the GPSE original and the study give their tensors, and ours for them."""

import re

from torch import Tensor

# Applied in order, to the start of a name or after a dot.
RENAMES = (
    (r"^model\.", ""),
    (r"^pre_mp\.Layer_0\.layer\.model\.", "body.input_layer.conv.lin."),
    (r"^pre_mp\.Layer_0\.", "body.input_layer."),
    (r"^mp\.layer(\d+)\.", r"body.layers.\1."),
    (r"^layers\.", "body.layers."),
    (r"\.layer\.model\.(?=lin|nn)", ".conv."),
    (r"\.post_layer\.0\.", ".norm."),
    (r"\.nn\.0\.", ".first."),
    (r"\.nn\.2\.", ".second."),
    (r"^post_mp\.(layer_post_mp\.model\.0\.model\.|(?=FC_layers))", "head."),
    (r"^encoder\.node_encoder_bn\.bn\.", "input_norm."),
    (r"^encoder\.edge_encoder\.(encoder\.)?", "bond_encoder."),
    (r"^encoder\.node_encoder\.(encoder1\.(encoder\.)?|encoder\.|linear_x\.|(?=atom_embedding))", "atom_encoder."),
    (r"^encoder\.node_encoder\.(encoder2\.)?", "encoding_map."),
    (r"\.linear_A\.", ".pair_encoder.0."),
    (r"\.pe_encoder\.1\.", ".pair_encoder.2."),
)


def our_name(name: str) -> str:
    for pattern, replacement in RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def from_graphgym(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """Drops GIN's ε, which is always 0, and the empty map of a net with no columns for its atoms."""
    return {our_name(name): x for name, x in state.items() if x.numel() and not name.endswith(".eps")}
