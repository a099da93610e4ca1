"""The user simulator. It receives only grounded system acts, and never reads the tracker."""
