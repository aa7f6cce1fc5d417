# Candidates for the default model. `python -m benchmarks.default_model` scores them on validation data.
grid: "{LSPE,GatedGCN,GINE,GPS,PNA,GatedGINE}-{mean,sum,max,both}-{RWSE,none,smallGPSE,rings}-d{0,1,3}-{lr1,lr2,muon}"
params: {epochs: 50, batch_size: 32, optimizer: adamw, schedule: cosine, warmup_epochs: 5, weight_decay: 0.01, clip_grad_norm: 1}
net_params: {L: 4, pos_enc_dim: 16}
where:
  "LSPE-*": {model: GatedGCN, net_params: {hidden_dim: 80, pe_use: lspe}}
  "GatedGCN-*": {model: GatedGCN, net_params: {hidden_dim: 112, pe_use: input}}
  # BatchNorm on RWSE blows up the odd steps where the training molecules have no odd rings, as in FreeSolv.
  "GINE-*": {model: GINE, net_params: {hidden_dim: 128, pe_dim: 32, pe_batch_norm: false}}
  "GPS-*": {model: GPS, net_params: {hidden_dim: 96, pe_dim: 32, pe_batch_norm: false}}
  "PNA-*": {model: PNA, net_params: {hidden_dim: 64, pe_use: input}}
  # The best ZINC recipe, on this schedule, is GatedGINE-both-rings-d0-muon.
  "GatedGINE-*": {model: GatedGINE, net_params: {L: 6, hidden_dim: 64, pe_dim: 24}}
  "*-both-*": {net_params: {readout: sum+mean}}
  "*-rings-*": {net_params: {pe_init: RWSE+Rings, edge_pe: EdgeRings, edge_pe_dim: 14}}
  "*-muon": {params: {optimizer: muon, init_lr: 4e-3, weight_decay: 0.03}}
  "*-mean-*": {net_params: {readout: mean}}
  "*-sum-*": {net_params: {readout: sum}}
  "*-max-*": {net_params: {readout: max}}
  "*-RWSE-*": {net_params: {pe_init: RWSE}}
  "*-smallGPSE-*": {net_params: {pe_init: GPSE, pe_weights: small}}
  "*-d1-*": {net_params: {dropout: 0.1}}
  "*-d3-*": {net_params: {dropout: 0.3}}
  "*-lr2": {params: {init_lr: 3e-3}}
