"""The object categories, the questions, the observation layout and the state records."""
