"""Judges a policy: values, intervals, overlap and sensitivity."""
