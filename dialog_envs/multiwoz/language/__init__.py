"""Dialog acts and English text for compiled turns."""
