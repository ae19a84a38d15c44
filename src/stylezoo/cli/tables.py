"""Aligned columns on standard output."""

from collections.abc import Sequence


def print_table(rows: Sequence[Sequence[object]]) -> None:
    # A zoo's text must not be able to steer the terminal.
    cells = [
        ["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
