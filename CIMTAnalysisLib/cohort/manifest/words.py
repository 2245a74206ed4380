"""Splitting names and labels into words."""

import re
import unicodedata

_PLAIN_LETTERS = str.maketrans("øæłđı", "oaldi")


def words(text: str, decimals: bool = False) -> list[str]:
    """Runs of letters and runs of digits, in lower case and without accents. With `decimals`, 1.5 is one word."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    number = r"(?<![\d.])\d{1,2}\.\d{1,2}(?![\d.])|\d+" if decimals else r"\d+"
    return re.findall(rf"[^\W\d_]+|{number}", plain.casefold())


def sounds(text: str) -> list[str]:
    """The words in one spelling for Müller, Mueller and Muller, since many exporters write only ASCII."""
    return [re.sub("(?<=[aou])e", "", word.translate(_PLAIN_LETTERS)) for word in words(text)]
