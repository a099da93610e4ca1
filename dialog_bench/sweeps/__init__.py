"""Sweep files, and their execution in local processes or on Ray."""
