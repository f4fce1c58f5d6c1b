"""Where checkpoints are, and publishing a model or a Space."""
