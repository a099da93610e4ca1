"""The scripted and learned players, and the deception detector."""
