# Table 3: LapPE with LSPE, and the readout taken from h alone.
# The original has no code or config for this row. Chosen: as in GatedGCN_ZINC_LapPE_LSPE.
extends: GatedGCN_ZINC_LapPE_LSPE.yaml
out_dir: out/GatedGCN_ZINC_LapPE_LSPE_h_readout
net_params:
  fusion: none
