"""The schema, the venue tables, the observation layout and database lookup."""
