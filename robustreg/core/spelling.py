"""How people spell numbers, gaps, truth values and dates."""

import re
import unicodedata

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "#n/a", "#na", "<na>", "\\n"}
    | {".", "..", "...", "-", "--", "?", "\N{EN DASH}", "\N{EM DASH}"}
)
TRUTH = {"false": 0.0, "true": 1.0}
CURRENCY = "$€£¥₹"
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
DATE = (
    r"^(\d{4}[-/.]\d{1,2}([-/.]\d{1,2})?|\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}|\d{1,2}[- ][A-Za-z]{3,9}[- ]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|\d{1,2}:\d{2}(:\d{2})?)([T ].*)?$"
)
WITH_UNIT = r"^[-+]?[\d.,]*\d\s?[^\d\s]{1,6}$"
FORMULA = re.compile(r"'*[=+\-@\t\r]")


def number_pattern(decimal: str) -> str:
    """A whole cell that is a number with this decimal mark. Thousands come in threes, so 1.5 is never 15."""
    group = f"[{',' if decimal == '.' else '.'}{SPACERS}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2}})*(?:{group}\d{{3}})+|\d+)"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    money, sign = rf"[{CURRENCY}]\s?", "[-+\N{MINUS SIGN}]?"
    amount = rf"{digits}(?:\s?[{CURRENCY}])?"
    return rf"^(?:(?:{sign}(?:{money})?|{money}{sign}){amount}|(?:{money})?\((?:{money})?{amount}\))$"


POINT_NUMBER, COMMA_NUMBER = re.compile(number_pattern(".")), re.compile(number_pattern(","))


def is_number(cell: str) -> bool:
    return bool(POINT_NUMBER.match(cell) or COMMA_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell) and cell.lower().lstrip("+-") not in ("inf", "infinity")


def tidy(text: str) -> str:
    """A name or a level without padding, stray quotes or the mark of `as_text`, and with its accents composed."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] == '"':
        text = text[1:-1].strip()
    return unicodedata.normalize("NFC", text[1:] if text.startswith("'") and FORMULA.match(text) else text)


def as_text(cell: str) -> str:
    """The cell, marked so that a spreadsheet will not run it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not is_number(cell) else cell


def level_key(level: str) -> str:
    """One key for the spellings that programs give one level: 3 and 3.0, TRUE and true."""
    return level.lower() if level.lower() in TRUTH else re.sub(r"^(-?\d+)[.,]0+$", r"\1", level)
