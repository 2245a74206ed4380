"""Splitting names and labels into words."""

import re
import unicodedata


def words(text: str) -> list[str]:
    """Runs of letters and runs of digits, in lower case and without accents."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.findall(r"[^\W\d_]+|\d+", plain.casefold())
