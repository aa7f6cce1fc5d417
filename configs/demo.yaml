# A small GatedGCN-LSPE on molecules that ship with RDKit. Not ZINC, and not a published experiment.
model: GatedGCN
dataset: DEMO
out_dir: out/demo
params:
  epochs: 20
  batch_size: 64
  init_lr: 2e-3
  lr_schedule_patience: 2
net_params:
  L: 4
  hidden_dim: 48
  pe_init: rand_walk
  pos_enc_dim: 20
