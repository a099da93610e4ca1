"""A table in Markdown, CSV and LaTeX. Each format escapes the content of its cells."""

import csv
import io
import re
from typing import Any, NamedTuple

from tabulate import tabulate


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Any]]

    def to_markdown(self) -> str:
        def format_row(cells: list[Any]) -> str:  # tabulate does not escape Markdown
            escaped = (re.sub(r"[\\|<*`]|\](?=\()", r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
            return f"| {' | '.join(escaped)} |\n"

        return "".join(map(format_row, [self.header, ["---"] * len(self.header), *self.rows]))

    def to_csv(self) -> str:
        def escape_formula(cell: Any) -> Any:  # a spreadsheet would evaluate it
            return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell

        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(escape_formula, row) for row in [self.header, *self.rows])
        return text.getvalue()

    def to_latex(self) -> str:
        return tabulate(self.rows, self.header, "latex", disable_numparse=True) + "\n"
