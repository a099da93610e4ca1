"""The system side. It receives only user acts, and never reads the goal."""
