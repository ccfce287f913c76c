"""What people write in a cell to say how far a class has an attribute."""

import re
import unicodedata
from functools import lru_cache

TICKS = frozenset("✓✔√☑✅🗸")
LETTER_X = frozenset("xX×")  # noqa: RUF001

# Excel translates TRUE and FALSE when it saves text.
_YES = ("yes", "y", "true", "ja", "wahr", "oui", "vrai", "sí", "si", "verdadero", "是", "+", "●", "•")
_NO = ("no", "n", "false", "nein", "falsch", "non", "faux", "falso", "否", *"-–—✗✘❌☐")  # noqa: RUF001
_WORDS = {
    **dict.fromkeys((*_YES, *TICKS, *LETTER_X), 1.0),
    **dict.fromkeys(_NO, 0.0),
    "¼": 1 / 4,
    "⅓": 1 / 3,
    "½": 1 / 2,
    "⅔": 2 / 3,
    "¾": 3 / 4,
}
_NUMBER = re.compile(r"(\+?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(?:(%)|/\s*([1-9]\d*))?")
_LONGEST_MARK = 40


@lru_cache(maxsize=4096)
def mark_value(text: str) -> float | None:
    """The value from 0 to 1, or None if the text is not a mark."""
    if len(text) > _LONGEST_MARK:
        return None
    word = text.casefold()
    if word in _WORDS:
        return _WORDS[word]
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", word))
    if not match:
        return None
    number, percent, denominator = match.groups()
    value = float(number.replace(",", ".")) / (100 if percent else int(denominator or 1))
    return value if value <= 1 else None
