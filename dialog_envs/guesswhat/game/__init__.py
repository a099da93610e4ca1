"""The state of a game: scenes, true answers, beliefs, observations and rendering."""
