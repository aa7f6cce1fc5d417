# Table 4. The original has no code or config for it, so every value here is chosen, and none is tuned:
# four layers and about 90,000 parameters.
model: GatedGCN
dataset: IMDB-BINARY
out_dir: out/GatedGCN_IMDB-BINARY_NoPE
params:
  epochs: 300
  batch_size: 32
  init_lr: 1e-3
  lr_schedule_patience: 5
  min_lr: 1e-5
net_params:
  L: 4
  hidden_dim: 64
  edge_feat: false
