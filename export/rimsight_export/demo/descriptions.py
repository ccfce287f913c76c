"""The nine defect types of the WHD-9 wheel-hub data set, and their attributes.

The rows are those of Table 1 in its paper, which numbers them. Their names are inferred from its text.
"""

ATTRIBUTES = (
    *("white", "brown", "dark_gray"),
    *("round", "droplet", "granular", "linear", "irregular"),
    *("distinct_sag", "prominent_protrusion", "obscure_protrusion"),
    *("dense", "sparse", "on_rim"),
    *("rough", "smooth"),
)

DESCRIPTIONS = {
    "block": ("dark_gray", "irregular", "prominent_protrusion", "sparse"),
    "grinning": ("brown", "irregular", "sparse", "rough"),
    "oil_pollution": ("dark_gray", "granular", "obscure_protrusion", "dense", "rough"),
    "scratch": ("white", "linear", "sparse", "rough"),
    "orange_peel": ("dark_gray", "irregular", "obscure_protrusion", "dense", "smooth"),
    "sagging": ("dark_gray", "droplet", "obscure_protrusion", "sparse", "smooth"),
    "indentation": ("dark_gray", "irregular", "distinct_sag", "sparse", "smooth"),
    "dust": ("white", "granular", "prominent_protrusion", "dense", "rough"),
    "deformation": ("dark_gray", "irregular", "sparse", "on_rim"),
}

DESCRIBED = ("orange_peel", "sagging", "dust")
SEEN = tuple(label for label in DESCRIPTIONS if label not in DESCRIBED)

NEW = "chip"
"""A tenth type, with no row and no picture in the training data. Only a lesson can give it a name."""
