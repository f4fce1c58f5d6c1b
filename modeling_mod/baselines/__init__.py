"""Other detectors, as scorers."""
