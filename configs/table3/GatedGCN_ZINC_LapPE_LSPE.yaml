# Table 3: LapPE as the start of the learned positional stream.
# The original has no code or config for this row. Chosen: k = 8 as in the LapPE row,
# and all else as in the LSPE row.
extends: ../GatedGCN_ZINC_LSPE.json
out_dir: out/GatedGCN_ZINC_LapPE_LSPE
net_params:
  pe_init: lap_pe
  pe_use: lspe
  pos_enc_dim: 8
