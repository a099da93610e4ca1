"""The compiled loops that run any task over batches of rows."""
