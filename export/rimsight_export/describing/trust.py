"""Telling the engineer how far described classes can be trusted."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from rimsight.errors import DataError
from rimsight.learning.description_fit import MappedTable, play_described
from rimsight.learning.examples import Examples
from rimsight.learning.gallery_fit import fit_gallery
from rimsight.learning.recogniser_fit import fit_recogniser
from rimsight.vision.descriptions import LEAST_FIT
from rimsight.vision.naming import UNKNOWN
from rimsight.vision.recogniser import Recogniser
from rimsight_export.describing.vocabulary import Vocabulary, traits_of

TOO_ALIKE = 0.3  # the expected share of one row's pictures that go to the other
_MOST_HELD_OUT = 16
_MOST_PICTURES = 1500
_MOST_PAIRS = 8


def trust_notes(
    recogniser: Recogniser,
    examples: Examples,
    table: MappedTable,
    ceded: float | None,
    vocabulary: Vocabulary,
) -> list[str]:
    described = [label for label in table.labels if label not in examples.labels]
    examples = examples[examples.labels != UNKNOWN]
    notes = [f"Described classes: {', '.join(described) or 'none'}."]
    if unread := [name for name in table.attributes if not traits_of(name, vocabulary)]:
        notes.append(
            f"These columns are not built-in words, so only the seen classes say what they look like: "
            f"{', '.join(unread)}."
        )
    if rates := held_out_rates(recogniser, examples, table, ceded, rivals=max(len(described) - 1, 1)):
        worst, best = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
        notes.append(
            f"Held out and known only by its row, a seen class was named rightly "
            f"{np.mean(list(rates.values())):.0%} of the time: from {rates[worst]:.0%} ({worst}) to "
            f"{rates[best]:.0%} ({best}). Expect about that of a described class."
        )
    for risk, first, second in alike_rows(examples, table, described)[:_MOST_PAIRS] if len(examples) else ():
        notes.append(
            f"Warning: the rows of {first} and {second} are too alike to tell apart "
            f"(about {risk:.0%} mixed up). Add a column that separates them, or pictures."
        )
    return notes


def held_out_rates(
    recogniser: Recogniser, examples: Examples, table: MappedTable, ceded: float | None, rivals: int
) -> dict[str, float]:
    """For some seen classes: the share that passes the gate without its examples, and finds its row."""
    examples = examples[np.arange(0, len(examples), len(examples) // _MOST_PICTURES + 1)]
    seen = np.unique(examples.labels)
    rates = {}
    for label in seen[:: len(seen) // _MOST_HELD_OUT + 1] if len(seen) > 2 else ():
        own, rest = examples[examples.labels == label], examples[examples.labels != label]
        if ceded:
            with suppress(DataError):  # the other classes alone may be too few to fit
                rates[str(label)] = _contested_rate(own, rest, table, ceded)
            continue
        gallery = fit_gallery(rest.features, np.searchsorted(seen, rest.labels))
        past_gate = [gallery.distances(f, len(seen))[0].min() * recogniser.gamma > 1 for f in own.features]
        trials = play_described(table, table.labels.index(label), own.features, rivals)
        found = np.mean([trial.right and trial.match.fit >= LEAST_FIT for trial in trials])
        rates[str(label)] = float(np.mean(past_gate) * found)
    return rates


def _contested_rate(own: Examples, rest: Examples, table: MappedTable, ceded: float) -> float:
    """A contest's limit depends on the rows that compete, so the recogniser is fitted again."""
    label = own.labels[0]
    held_out = (np.array(table.labels) == label)[:, np.newaxis]
    blind = replace(table, prototypes=np.where(held_out, table.blind_prototypes, table.prototypes))
    recogniser = fit_recogniser(rest, blind, ceded).recogniser
    return float(np.mean([recogniser.name(features).label == label for features in own.features]))


def alike_rows(examples: Examples, table: MappedTable, described: list[str]) -> list[tuple[float, str, str]]:
    """Pairs with a described class, worst first, judged by how far seen pictures stray from their rows."""
    row_of = {label: row for row, label in enumerate(table.labels)}
    strays = (
        table.reader(examples.features) - table.blind_prototypes[[row_of[label] for label in examples.labels]]
    )
    scatter = strays.T @ strays / len(strays)
    is_described = np.isin(table.labels, described)
    pairs = []
    for row, first in enumerate(table.labels):
        rivals = row + 1 + np.flatnonzero(is_described[row + 1 :] | is_described[row])
        gaps = table.prototypes[rivals] - table.prototypes[row]
        risks = ndtr(-0.5 * np.vecdot(gaps, gaps) / (np.sqrt(np.vecdot(gaps @ scatter, gaps)) + 1e-9))
        pairs += [
            (float(risks[n]), first, table.labels[rivals[n]]) for n in np.flatnonzero(risks >= TOO_ALIKE)
        ]
    return sorted(pairs, reverse=True)
