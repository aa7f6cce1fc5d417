# The table best-ablation: the best recipe with one change each, on a far shorter schedule, by validation error.
grid: >-
  short_best_{recipe,adamw,bf16,no_encoding,no_rings,no_walks,no_edge_rings,lspe,sum,mean,GPS}
extends: best_ZINC
params: {epochs: 20, warmup_epochs: 1, score_test: false}
where:
  "*_adamw": {params: {optimizer: adamw, init_lr: 2e-3}}
  "*_bf16": {params: {precision: bf16}}
  "*_{no_encoding,no_rings,no_edge_rings}": {net_params: {edge_pe: none}}
  "*_no_encoding": {net_params: {pe_init: none}}
  "*_no_rings": {net_params: {pe_init: RWSE}}
  "*_no_walks": {net_params: {pe_init: Rings}}
  "*_lspe": {net_params: {pe_use: lspe}}
  "*_sum": {net_params: {readout: sum}}
  "*_mean": {net_params: {readout: mean}}
  "*_GPS": {model: GPS, net_params: {L: 8, readout: sum, pe_batch_norm: false}}
