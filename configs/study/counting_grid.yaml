# The study's Tables 6 and 7.
grid: >-
  {cycle3,cycle4,cycle5,cycle6,tailed-triangle,chordal-cycle,clique4,path4,triangle-rectangle}-GIN+{GPSE,GPSE-,GPSE+,smallGPSE,smallGPSE-,smallGPSE+}
extends: _study.yaml
model: GIN
params: {epochs: 2000, batch_size: 256, weight_decay: 5e-4, lr_reduce_factor: 0.9, lr_schedule_patience: 10}
net_params: {L: 5, hidden_dim: 64, pe_dim: 64, input_batch_norm: true}
where:
  "cycle3-*": {dataset: COUNT-CYCLE3}
  "cycle4-*": {dataset: COUNT-CYCLE4}
  "cycle5-*": {dataset: COUNT-CYCLE5}
  "cycle6-*": {dataset: COUNT-CYCLE6}
  "tailed-triangle-*": {dataset: COUNT-TAILED-TRIANGLE}
  "chordal-cycle-*": {dataset: COUNT-CHORDAL-CYCLE}
  "clique4-*": {dataset: COUNT-CLIQUE4}
  "path4-*": {dataset: COUNT-PATH4}
  "triangle-rectangle-*": {dataset: COUNT-TRIANGLE-RECTANGLE}
