"""A JSON Lines server for dialog policies. `convlab_client.py` is its standalone client for ConvLab."""

from dialog_envs.serving.managers import get_manager_factory
from dialog_envs.serving.server import serve_policy
from dialog_envs.serving.streams import reserve_standard_output

__all__ = ["get_manager_factory", "reserve_standard_output", "serve_policy"]
