"""The whole job: ties reading, improving and judging together."""
