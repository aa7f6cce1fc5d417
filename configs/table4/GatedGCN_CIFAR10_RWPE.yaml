# Table 4, with RWPE as a fixed input. Chosen: k = 16.
extends: GatedGCN_CIFAR10_NoPE.yaml
out_dir: out/GatedGCN_CIFAR10_RWPE
net_params:
  pe_init: rand_walk
  pe_use: input
  pos_enc_dim: 16
