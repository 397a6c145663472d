"""The sensors: tables, logs and the encoding of columns."""
