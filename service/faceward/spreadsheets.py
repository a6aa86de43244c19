"""Keeps users' text from running as a formula when a CSV is opened in a spreadsheet."""

_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")


def inert(value: object) -> str:
    cell = "" if value is None else str(value)
    is_formula = cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS)
    return "'" + cell if is_formula else cell
