"""GPSE (Cantürk et al. 2024): its encoder, pre-training and weights, and the GraphLog baseline."""
