"""The visual traits that a model can read, and the column names that mean them."""

from collections.abc import Mapping

import numpy as np

from rimsight.vision.arrays import Floats

Vocabulary = Mapping[str, str]  # each trait's words

# docs/naming.md lists these for users.
WORDS = {
    "dark": "dark black darker",
    "bright": "bright white light shiny brighter lighter",
    "warm": "brown red rust rusty orange yellow",
    "cool": "blue green",
    "faint": "faint subtle obscure low_contrast",
    "relief": "relief protrusion protruding raised bump bulge sag sunken dent dented recessed",
    "line": "line lines linear hairline thin",
    "streak": "streak streaks streaky band stripe elongated",
    "blob": "blob blobs spot spots patch patches lump droplet",
    "granular": "granular grainy speckled specks dots dotted",
    "round": "round circular",
    "irregular": "irregular jagged ragged",
    "large": "large big long",
    "small": "small tiny short",
    "dense": "dense many numerous",
    "sparse": "sparse few single isolated",
    "widespread": "widespread everywhere whole_surface all_over",
    "rough": "rough coarse",
    "smooth": "smooth",
    "sharp": "sharp crisp",
    "vertical": "vertical",
    "horizontal": "horizontal",
}
# Only a whole frame shows where on the part a defect lies, and how it differs from the surface around it.
REGION_WORDS = WORDS | {
    "rough": f"{WORDS['rough']} texture textured",
    "edge": "at_edge on_edge near_edge rim border corner",
}
TRAITS = tuple(WORDS)
_NEGATIONS = {"no", "not", "non", "without", "never"}


def traits_of(attribute: str, vocabulary: Vocabulary = WORDS) -> list[str]:
    """The traits that a column's name, in lower snake case, speaks of. `dark_brown` has two."""
    if _NEGATIONS & set(attribute.split("_")):
        return []
    return [
        trait
        for trait, words in vocabulary.items()
        if any(f"_{w}_" in f"_{attribute}_" for w in words.split())
    ]


def meanings(attributes: tuple[str, ...], vocabulary: Vocabulary = WORDS) -> Floats:
    """[attributes, traits]: 1 where a column names a trait."""
    named = (traits_of(name, vocabulary) for name in attributes)
    return np.array([[trait in traits for trait in vocabulary] for traits in named], np.float32)
