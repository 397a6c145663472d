"""Predictors, and the features that they stand on."""
