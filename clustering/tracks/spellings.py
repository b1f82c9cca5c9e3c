"""One spelling for text that programs write in several ways, so that an object keeps its id from file to file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from string import ascii_letters, digits

from clustering.tracks.positions import Label

# These look like a plain space, or like nothing.
_ODD_SPACES = str.maketrans("\u00a0\u2007\u2009\u202f\u3000", "     ", "\u200b\u2060\ufeff")
_FULL_WIDTH = {ord(character) + 0xFEE0: character for character in ascii_letters + digits}
# As in 219000734.0 and 219,000,734. One mark may be a collar's frequency (150.250), and three a network address.
_FORMATTED_NUMBER = re.compile(r"([0-9]+)\.0|([1-9][0-9]{0,2}([,.' ])[0-9]{3}\3[0-9]{3})")


def plain_text(text: str) -> str:
    """With accents composed and spaces plain. It looks the same."""
    return unicodedata.normalize("NFC", text.translate(_ODD_SPACES)).strip()


def plain_id(text: str) -> str:
    return plain_text(text.translate(_FULL_WIDTH))


def bare_number(text: str) -> str:
    """The digits of a whole number that a spreadsheet or a data frame has formatted. Other text stays."""
    found = _FORMATTED_NUMBER.fullmatch(text)
    return (found[1] or found[2].replace(found[3], "")) if found else text


def with_bare_numbers(labels: list[Label]) -> list[Label]:
    """Ids that only their formatting tells apart, as 7 and 7.0 in one file, stay as they are."""
    bare = {key: bare_number(key) for key in {label.key for label in labels}}
    counts = Counter(bare.values())
    changed = {key: number for key, number in bare.items() if number != key and counts[number] == 1}
    return respelled(labels, changed)


def respelled(labels: list[Label], ids: Mapping[str, str]) -> list[Label]:
    return [
        label._replace(key=ids[label.key], object_id=ids[label.key]) if label.key in ids else label
        for label in labels
    ]
