# Table 4. Chosen: as for IMDB-BINARY, with larger batches and the edges' weights.
extends: GatedGCN_IMDB-BINARY_NoPE.yaml
dataset: CIFAR10
out_dir: out/GatedGCN_CIFAR10_NoPE
params:
  batch_size: 128
net_params:
  edge_feat: true
