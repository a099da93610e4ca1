"""The `dialog-bench` command: training, evaluation, sweeps and reports."""
