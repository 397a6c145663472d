"""The .knockon file."""
