# The study's Tables 2, 3, 5, 12-14 and 16, and Figure 2. It has no Transformer column and no LapPE+RWSE row,
# but its code has both.
grid: >-
  zinc-{GCN,GatedGCN,GIN,GPS,Transformer}+{none,rand,LapPE,RWSE,LapPE+RWSE,AllPSE,GPSE,GPSE-,GPSE+,smallGPSE,smallGPSE-,smallGPSE+}
extends: _study.yaml
dataset: ZINC
params: {weight_decay: 1e-5, clip_grad_norm: 1}
net_params: {readout: sum, pe_dim: 32, first_step: 2}
where:
  "zinc-{GCN,GatedGCN,GIN}+*":
    params: {epochs: 1000, batch_size: 128, lr_schedule_patience: 10}
    net_params: {L: 16, input_layer: true}
  "zinc-GCN+*": {model: GCN, net_params: {hidden_dim: 172}}
  "zinc-GatedGCN+*": {model: ResGatedGCN, net_params: {hidden_dim: 78}}
  "zinc-GIN+*": {model: GIN, net_params: {hidden_dim: 124}}
  "zinc-{GPS,Transformer}+*":
    params: {epochs: 2000, batch_size: 32, optimizer: adamw, schedule: cosine, warmup_epochs: 50}
    net_params: {L: 10, hidden_dim: 64}
  "zinc-Transformer+*": {model: Transformer, net_params: {attention_dropout: 0.2}}
  "zinc-GPS+*":
    model: GPS
    net_params: {attention_dropout: 0.5}
    if_paper: {net_params: {readout: mean}}  # G26
  "zinc-GPS+LapPE":
    net_params: {pe_dim: 16, attention: true}
    if_paper: {net_params: {attention: false}}  # G4
  "zinc-GPS+RWSE": {net_params: {pe_dim: 28, first_step: 1}}
  "*+RWSE": {net_params: {pos_enc_dim: 20}}
  "*GPSE*": {net_params: {pe_map: mlp, pe_dropout_in: 0.5}}
