"""The performance element: rules, policies and their export."""
