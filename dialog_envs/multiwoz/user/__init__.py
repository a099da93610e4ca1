"""The simulated user: goals, the agenda and act generation."""
