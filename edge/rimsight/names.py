"""One spelling for a name, whether it comes from a folder, a spreadsheet or an annotation."""

import unicodedata

GOOD = "good"
HARMLESS = "harmless"  # what the detector finds on parts that a person marked as good


def class_key(name: str) -> str:
    """Lower snake case in any script: `Oil Pollution` and `oil-pollution` give `oil_pollution`.

    The key is empty if the name has no letter or digit.
    """
    # Soft hyphens and zero-width characters arrive by copy and paste, and cannot be seen.
    visible = "".join(c for c in name if unicodedata.category(c) != "Cf")
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold())
    # Not `\w`, which leaves out the vowel signs of Thai and the Indic scripts.
    spaced = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    return "_".join(spaced.split())


def file_key(name: str) -> str:
    """The same for file names that Windows or macOS take for one."""
    return unicodedata.normalize("NFC", name).lower()
