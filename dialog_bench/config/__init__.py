"""The configuration of a run: its fields, the parsers of its values, and its input files."""
