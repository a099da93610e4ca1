"""Rewards that learn from the agent while it trains: AIRL and GAIL."""
