# Table 3: RWPE as a fixed input.
# The original has no code or config for this row. Chosen: k = 20 as in the LSPE row,
# and all else as in the LapPE row.
extends: ../GatedGCN_ZINC_LapPE.json
out_dir: out/GatedGCN_ZINC_RWPE
net_params:
  pe_init: rand_walk
  pe_use: input
  pos_enc_dim: 20
