# The study's Table 1. It has no rows for none, rand, LapPE or RWSE (G15); they get GPSE's settings.
grid: "{csl,exp,cexp,tri,trix}-GIN+{none,rand,LapPE,RWSE,GPSE,GPSE-,GPSE+,smallGPSE,smallGPSE-,smallGPSE+}"
extends: _study.yaml
model: GIN
params: {epochs: 200, batch_size: 128, init_lr: 2e-3, weight_decay: 5e-4, lr_schedule_patience: 20, seed_per_fold: true}
net_params: {L: 5, hidden_dim: 128, pe_dim: 64, input_batch_norm: true}
if_paper:  # G28: Table 9b. Its p of 128 would leave no room for the tags of EXP and CEXP.
  params: {weight_decay: 0}
  net_params: {input_batch_norm: false}
where:
  "csl-*": {dataset: CSL, net_params: {pe_dim: 128}}
  "csl-GIN+none": {net_params: {input_batch_norm: false}}
  "exp-*": {dataset: EXP}
  "cexp-*": {dataset: CEXP}
  "tri-*": {dataset: TRI}
  "trix-*": {dataset: TRIX}
  "{tri,trix}-*": {if_paper: {net_params: {pe_dim: 128}}}
