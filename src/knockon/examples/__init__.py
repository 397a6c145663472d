"""Case studies on simulated data."""
