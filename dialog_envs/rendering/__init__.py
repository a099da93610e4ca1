"""Dialogs as text and as images."""
