# The model for your own data: `gnn-lspe train --data FILE`. docs/own-data.md says how it was chosen.
model: PNA
params:
  epochs: 50
  batch_size: 32
  optimizer: adamw
  weight_decay: 0.01
  clip_grad_norm: 1
  schedule: cosine
  warmup_epochs: 5
net_params:
  L: 4
  hidden_dim: 64
  dropout: 0.1
  pe_init: rand_walk
  pe_use: input
  pos_enc_dim: 16
