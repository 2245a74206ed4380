"""Whether paths hold the names or IDs of patients."""

import re
from collections.abc import Callable, Collection

from CIMTAnalysisLib.cohort.inventory.headers import ScanIdentity
from CIMTAnalysisLib.cohort.manifest.words import words

_PLAIN_LETTERS = str.maketrans("øæłđı", "oaldi")


def reveal_a_patient(paths: Collection[tuple[str, ScanIdentity]], everyone: Collection[ScanIdentity]) -> bool:
    """Whether a path holds anybody's name or ID as a word, or its own patient's anywhere."""
    return any(_reveal(paths, everyone, split) for split in (words, _sounds))


def _reveal(
    paths: Collection[tuple[str, ScanIdentity]], everyone: Collection[ScanIdentity], split: Callable[[str], list[str]]
) -> bool:
    # Shorter ones are initials, or numbers that any path may hold by chance.
    secrets = {word for one in everyone for word in split(one.patient_name) if len(word) > 2 and word.isalpha()}
    secrets |= {word for one in everyone for word in split(one.patient_id) if len(word) > 4 and word.isdigit()}
    for path, own in paths:
        parts = split(path)
        names = [word for word in split(own.patient_name) if word.isalpha()]
        embedded = [word for word in names if len(word) > 3 or not word.isascii()]
        embedded += [
            text for text in ("".join(split(own.patient_id)), "".join(split(own.patient_name))) if len(text) > 2
        ]
        if any(word in secrets or (word in names and len(word) > 1) for word in parts):
            return True
        if any(text in "".join(parts) for text in embedded):
            return True
    return False


def _sounds(text: str) -> list[str]:
    """Words, in one spelling for Müller, Mueller and Muller, since exporters keep paths to ASCII."""
    return [re.sub("(?<=[aou])e", "", word.translate(_PLAIN_LETTERS)) for word in words(text)]
