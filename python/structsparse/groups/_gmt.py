"""The GMT format: a gene set on each line, as name, description and members, separated by tabs."""

import csv
from os import PathLike


def read_gmt(path: str | PathLike[str]) -> dict[str, list[str]]:
    """Each set's members by its name, in the order of the file and without repeats.

    The file is UTF-8. Blank lines, empty cells, spaces round a cell and a spreadsheet's quotes are
    ignored. A line without members, or one name for two different sets, is an error.
    """
    sets: dict[str, list[str]] = {}
    first_lines: dict[str, int] = {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            lines = list(file)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text: save it as UTF-8 ({error})") from None
    for number, line in enumerate(lines, 1):
        where = f"{path}, line {number}"
        cells = [cell.strip() for cell in _split(line, where)]
        if not any(cells):
            continue
        name, members = cells[0], list(dict.fromkeys(filter(None, cells[2:])))
        if not name or not members:
            raise ValueError(
                f"{where}: expected a name, a description and members, separated by tabs"
            )
        if set(sets.setdefault(name, members)) != set(members):
            raise ValueError(
                f"{where}: {name!r} already names a different set, on line {first_lines[name]}"
            )
        first_lines.setdefault(name, number)
    if not sets:
        raise ValueError(f"{path} holds no gene sets")
    return sets


def _split(line: str, where: str) -> list[str]:
    if "\0" in line:
        raise ValueError(f"{where}: this is not UTF-8 text: save it as UTF-8")
    # One cell at a time, so that a stray quote in a description cannot swallow the members.
    return [
        next(csv.reader([cell], delimiter="\t"))[0] if cell.startswith('"') else cell
        for cell in line.rstrip("\n").split("\t")
    ]
