"""Training a mixture. Needs the `train` extra."""
