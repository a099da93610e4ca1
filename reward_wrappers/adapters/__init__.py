"""The wrappers that connect a reward to each kind of env."""
