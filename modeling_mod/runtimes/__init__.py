"""Running a model on tokens, as fast as the hardware allows."""
