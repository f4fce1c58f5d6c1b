"""Reading, splitting and sampling labelled text."""
