"""Dialog acts as text, and their English."""
