"""Domains: their definition, their file formats and their generation."""
