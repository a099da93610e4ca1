"""Recorded games: reading, question matching and replay."""
