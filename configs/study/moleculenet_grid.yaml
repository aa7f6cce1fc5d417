# The study's Tables 4, 15 and 17, and Figure 3.
grid: >-
  {bace,bbbp,clintox,hiv,muv,sider,tox21,toxcast}-GINE+{none,GraphLog,LapPE,RWSE,LapPE+RWSE,AllPSE,GPSE,GPSE-,GPSE+,smallGPSE,smallGPSE-,smallGPSE+}
extends: _study.yaml
model: GINE
params: {epochs: 100, batch_size: 32, optimizer: adamw, schedule: cosine, warmup_epochs: 5, metric: rocauc}
net_params: {L: 5, hidden_dim: 300, pe_batch_norm: false}
where:
  "bace-*":
    {dataset: OGBG-MOLBACE, params: {weight_decay: 1e-5}, net_params: {dropout: 0.4, pe_dim: 48}}
  "bbbp-*":
    {dataset: OGBG-MOLBBBP, params: {weight_decay: 0.1}, net_params: {dropout: 0.4, pe_dim: 96}}
  "clintox-*":
    {dataset: OGBG-MOLCLINTOX, params: {weight_decay: 0.5}, net_params: {dropout: 0.1, pe_dim: 64}}
  "hiv-*":
    {dataset: OGBG-MOLHIV, params: {weight_decay: 1e-3}, net_params: {dropout: 0.2, pe_dim: 16}}
  "muv-*":
    {dataset: OGBG-MOLMUV, params: {weight_decay: 1e-5}, net_params: {dropout: 0.3, pe_dim: 256}}
  "sider-*":
    dataset: OGBG-MOLSIDER
    params: {weight_decay: 1e-3, init_lr: 1e-2, epochs: 50}
    net_params: {dropout: 0.2, pe_dim: 128}
  "tox21-*":
    {dataset: OGBG-MOLTOX21, params: {weight_decay: 0.01}, net_params: {dropout: 0.01, pe_dim: 16}}
  "toxcast-*":
    {dataset: OGBG-MOLTOXCAST, params: {weight_decay: 1e-3}, net_params: {dropout: 0.1, pe_dim: 96}}

  "*-GINE+{GraphLog,LapPE,RWSE}": {net_params: {pe_dim: 16}}
  "*-GINE+LapPE": {net_params: {pos_enc_dim: 10}}
  "*-GINE+RWSE": {net_params: {pe_batch_norm: true}}
  "sider-GINE+LapPE": {net_params: {dropout: 0.3}}
  "sider-GINE+{LapPE+RWSE,AllPSE}": {net_params: {pe_batch_norm: true}}

  "bace-*GPSE*": {net_params: {pe_dropout_in: 0.15, pe_dropout_out: 0.05, pe_dim: 80}}
  "bbbp-*GPSE*": {net_params: {pe_dropout_in: 0.4, pe_dropout_out: 0.005}}
  "clintox-*GPSE*": {net_params: {pe_dropout_in: 0.25, pe_dropout_out: 0.001}}
  "hiv-*GPSE*": {net_params: {pe_dropout_in: 0.3, pe_dropout_out: 0.01}}
  "muv-*GPSE*": {net_params: {pe_dropout_in: 0.5, pe_dropout_out: 0.05}}
  "sider-*GPSE*": {net_params: {pe_dropout_in: 0.5, pe_dropout_out: 0.1}}
  "tox21-*GPSE*": {net_params: {pe_dropout_in: 0.4, pe_dropout_out: 0.05}}
  "toxcast-*GPSE*": {net_params: {pe_dropout_in: 0.3, pe_dropout_out: 0.03}}
  "*GPSE*":
    if_paper:  # G6: Table 9a
      params: {init_lr: 0.003, epochs: 100, weight_decay: 0}
      net_params: {pe_dim: 64, pe_dropout_in: 0.3, pe_dropout_out: 0.1, pe_batch_norm: true}
