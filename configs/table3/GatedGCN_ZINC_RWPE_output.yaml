# Table 3: RWPE joined to the last layer's h, and nowhere else.
# The original has no code or config for this row. Chosen: k = 20 as in the LSPE row,
# and all else as in the NoPE row.
extends: ../GatedGCN_ZINC_NoPE.json
out_dir: out/GatedGCN_ZINC_RWPE_output
net_params:
  pe_init: rand_walk
  pe_use: output
  pos_enc_dim: 20
