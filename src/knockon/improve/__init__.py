"""The learning element: proposes better policies."""
