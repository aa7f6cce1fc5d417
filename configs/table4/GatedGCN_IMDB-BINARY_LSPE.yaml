# Table 4. Chosen: k = 16, and a width that keeps the parameter count near the baseline's.
extends: GatedGCN_IMDB-BINARY_NoPE.yaml
out_dir: out/GatedGCN_IMDB-BINARY_LSPE
net_params:
  hidden_dim: 48
  pe_init: rand_walk
  pos_enc_dim: 16
