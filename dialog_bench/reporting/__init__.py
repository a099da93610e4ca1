"""Statistics, tables, plots and reports of finished runs."""
