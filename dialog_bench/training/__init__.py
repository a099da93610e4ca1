"""Resolving a preset into a `RunSpec`, and training it."""
