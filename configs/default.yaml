# The model for your own data: `gnn-lspe train --data FILE`. docs/own-data.md says how it was chosen.
model: GatedGCN
params: {epochs: 50, batch_size: 32, optimizer: adamw, schedule: cosine, warmup_epochs: 2}
net_params: {L: 4, hidden_dim: 96, pe_init: rand_walk, pos_enc_dim: 16}
