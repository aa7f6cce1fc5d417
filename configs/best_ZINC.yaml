# Our own recipe for ZINC, chosen on validation error alone. docs/best-recipe.md says what each part is worth.
# It counts rings, and the size of the largest ring is a term of ZINC's target.
model: GatedGINE
dataset: ZINC
out_dir: out/best_ZINC
params:
  epochs: 400
  batch_size: 64
  optimizer: muon
  init_lr: 4e-3
  weight_decay: 0.03
  clip_grad_norm: 1
  schedule: cosine
  warmup_epochs: 15
net_params:
  L: 6
  hidden_dim: 64
  readout: sum+mean
  pe_init: RWSE+Rings
  pos_enc_dim: 16
  pe_dim: 24
  edge_pe: EdgeRings
  edge_pe_dim: 14
