"""Rows of text as DataFrame.show prints them."""

from __future__ import annotations

import unicodedata

_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\f": r"\f", "\b": r"\b", "\v": r"\v", "\a": r"\a"})


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def _cut(text: str, truncate: int) -> str:
    if truncate <= 0 or len(text) <= truncate:
        return text
    return text[:truncate] if truncate < 4 else text[: truncate - 3] + "..."


def _pad(text: str, width: int, right: bool = False) -> str:
    padding = " " * (width - _width(text))
    return padding + text if right else text + padding


def table(names: list[str], rows: list[list[str]], count: int, truncate: int, vertical: bool) -> str:
    """Shows the first `count` rows. One more than that may be given, to say that there are more."""
    header = [name.translate(_ESCAPES) for name in names]
    cells = [[_cut(cell.translate(_ESCAPES), truncate) for cell in row] for row in rows[:count]]
    text = _records(header, cells) if vertical else _grid(header, cells, right=truncate > 0)
    if vertical and not cells:
        return "(0 rows)"
    if len(rows) > count:
        return f"{text}only showing top {count} {'row' if count == 1 else 'rows'}"
    return text


def _grid(header: list[str], cells: list[list[str]], right: bool) -> str:
    widths = [max(3, *map(_width, column)) for column in zip(header, *cells, strict=True)]
    rule = "+" + "+".join("-" * width for width in widths) + "+\n"

    def line(row: list[str]) -> str:
        return "|" + "|".join(_pad(cell, width, right) for cell, width in zip(row, widths, strict=True)) + "|\n"

    return rule + line(header) + rule + "".join(map(line, cells)) + rule


def _records(header: list[str], cells: list[list[str]]) -> str:
    name_width = max([3, *map(_width, header)])
    value_width = max([3, *(_width(cell) for row in cells for cell in row)])
    lines = []
    for number, row in enumerate(cells):
        lines.append(f"-RECORD {number}".ljust(name_width + value_width + 5, "-") + "\n")
        for name, cell in zip(header, row, strict=True):
            lines.append(f" {_pad(name, name_width)} | {_pad(cell, value_width)} \n")
    return "".join(lines)
