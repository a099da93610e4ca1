"""Domains as the arrays that compiled rules read, and the lookup on them."""
