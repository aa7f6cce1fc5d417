# The published GPSE. On a small machine, add --set params.micro_batch_size=128.
model: GPSE
dataset: OGBG-MOLPCBA
follow: code
out_dir: out/gpse_molpcba
params:
  seed: 0
  epochs: 120
  batch_size: 1024
  optimizer: adamw
  init_lr: 0.005
  weight_decay: 1e-4
  clip_grad_norm: 1
  schedule: cosine
  warmup_epochs: 5
net_params:
  L: 20
  hidden_dim: 512
  dropout: 0.2
