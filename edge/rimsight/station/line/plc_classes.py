"""Names in plc.classes that no model gives.

They raise no alarm: the list may keep the place of a class that a lesson will bring, or an update dropped.
"""

from collections.abc import Iterator
from difflib import get_close_matches

from rimsight.names import class_key
from rimsight.station.line.settings import PlcConfig
from rimsight.station.recipes import Recipes
from rimsight.vision.naming import UNKNOWN


def class_warnings(plc: PlcConfig | None, recipes: Recipes) -> Iterator[str]:
    if plc is None:
        return
    labels = {UNKNOWN, *(label for view in recipes.all_settings() for label in recipes.model_of(view).labels)}
    listed = {class_key(name): name for name in plc.classes}
    for key, name in listed.items():
        if key not in labels:
            nearest = get_close_matches(key, labels - listed.keys(), n=1)
            hint = "".join(f" Did you mean {label}? It reads as 65535 now." for label in nearest)
            yield f"plc.classes lists {name!r}, which no model of this station knows.{hint}"
