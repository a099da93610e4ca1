"""`python -m dialog_bench.cli`."""

from dialog_bench.cli import main

if __name__ == "__main__":
    main()
