# The settings of the bundled small encoder. Not a published experiment. Give it SMILES with --data.
extends: gpse_molpcba.yaml
out_dir: out/gpse_small
params: {epochs: 4, batch_size: 128, warmup_epochs: 0}
net_params: {L: 12, hidden_dim: 96, head_dim: 8, dropout: 0, cosine_groups: graph, isolated_zeroes: false}
