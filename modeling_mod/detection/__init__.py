"""From probabilities to verdicts."""
