"""`dialog-bench domain`."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer


def print_domain(
    file: Annotated[Path, typer.Argument(help="A CSV or SQLite table, a PyDial *-rules.json or a TOML file.")],
) -> None:
    """Validate a domain, and print it as a TOML file to save beside FILE."""
    from dialog_envs.schema_dialog.domains.loading import format_toml, list_domain_files, load_domain
    from dialog_envs.schema_dialog.ontology.layout import DEFAULT_SLOT_COUNT

    domain = load_domain(file)
    table_path = Path(os.path.relpath(list_domain_files(file)[-1], file.parent)).as_posix()
    advice = f" Make the env with slot_count={len(domain.slots)}." * (len(domain.slots) > DEFAULT_SLOT_COUNT)
    summary = f"# {domain.row_count:,} rows and {len(domain.slots)} slots.{advice}\n"
    # TOML is UTF-8, whatever the console's encoding is.
    sys.stdout.buffer.write((summary + format_toml(domain, None if domain.table is None else table_path)).encode())
