"""A data set to train on, from a user's own file: its settings, targets and split."""
