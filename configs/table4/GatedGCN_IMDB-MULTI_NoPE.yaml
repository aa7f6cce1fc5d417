# Table 4. Chosen: as for IMDB-BINARY.
extends: GatedGCN_IMDB-BINARY_NoPE.yaml
dataset: IMDB-MULTI
out_dir: out/GatedGCN_IMDB-MULTI_NoPE
