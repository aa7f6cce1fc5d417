# Table 3: LSPE with the readout taken from h alone.
# The original has no code or config for this row. Chosen: all else as in the LSPE row.
extends: ../GatedGCN_ZINC_LSPE.json
out_dir: out/GatedGCN_ZINC_LSPE_h_readout
net_params:
  fusion: none
