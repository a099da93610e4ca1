"""File handling, validation and compile caching that the other packages share. Importing it loads nothing else."""
