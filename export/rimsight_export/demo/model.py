"""The demo's model: trained on synthetic hubs, or kept from an earlier run."""

import os
import shutil
from pathlib import Path

from rimsight.model.archive import check_writable, open_model
from rimsight.progress import say
from rimsight_export.demo.dataset import write_hub_dataset
from rimsight_export.demo.descriptions import DESCRIBED, SEEN

_GOOD_HUBS, _HUBS_PER_TYPE = 120, 16
_SEED = 0


def demo_model(folder: Path, kept: Path | None, weights: Path | None, steps: int) -> Path:
    """A model file in `folder`. `kept` is used if it exists. If not, it appears whole or not at all."""
    model = folder / "hub.rsm"
    if kept is None:
        _train(folder, model, weights, steps)
        return model
    if kept.is_file():
        with open_model(kept):
            say(f"Using {kept}, so nothing is trained. Delete it to train again.")
    else:
        check_writable(kept)
        _train(folder, kept, weights, steps)
    shutil.copyfile(kept, model)
    return model


def _train(folder: Path, out: Path, weights: Path | None, steps: int) -> None:
    say(f"Rendering {_GOOD_HUBS} good synthetic hubs, and {_HUBS_PER_TYPE} each of {', '.join(SEEN)}.")
    write_hub_dataset(folder, _GOOD_HUBS, _HUBS_PER_TYPE, _SEED)
    say(f"Training. The model gets no picture of {', '.join(DESCRIBED)}: only their attributes.")
    # Otherwise torch leaves a folder of its own among the temporary files.
    os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(folder / "torch"))
    # torch takes seconds to import, so say what is going on first.
    from rimsight_export.training import train_model
    from rimsight_export.training_options import TrainOptions

    options = TrainOptions(
        data=folder / "train",
        out=out,
        name="demo-hub",
        attributes=folder / "attributes.csv",
        masks=folder / "ground_truth",
        weights=weights,
        steps=steps,
    )
    train_model(options)
