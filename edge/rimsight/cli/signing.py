"""`rimsight keygen` and `rimsight sign`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from rimsight.cli.options import KeyOption, ModelArgument, OutOption, PassphraseOption
from rimsight.errors import ConfigError
from rimsight.progress import say


def keygen(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="Writes NAME.key and NAME.pub.")] = Path(
        "rimsight"
    ),
    passphrase_file: PassphraseOption = None,
) -> None:
    """Make a key pair for signing models and orders."""
    from rimsight.updates.keys import read_passphrase, short, write_key_pair

    stem = re.sub(r"\.(key|pub)$", "", str(name))
    key = write_key_pair(Path(f"{stem}.key"), Path(f"{stem}.pub"), read_passphrase(passphrase_file))
    say(f"Wrote the key {short(key)}. Keep {stem}.key secret, and off the stations.")
    say(f"Copy {stem}.pub to each station, and list it in updates.trusted_keys.")


def sign(
    model: ModelArgument,
    key: KeyOption,
    out: OutOption,
    release: Annotated[
        int | None,
        typer.Option(min=0, max=2**53, help="Higher than any before. Default: the model's version."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The name of the model that it replaces.")] = None,
    needs_onnxruntime: Annotated[
        str, typer.Option(metavar="VERSION", help="The oldest ONNX Runtime that may run it.")
    ] = "1.20",
    passphrase_file: PassphraseOption = None,
) -> None:
    """Sign a copy of a model, so that stations will take it."""
    from pydantic import ValidationError

    from rimsight.updates.keys import read_private_key, short
    from rimsight.updates.signed_model import sign_model

    if out.exists() and out.samefile(key):
        raise ConfigError(f"--out is {key} itself, and a key is never overwritten. Give a new name.")
    if name and not name.isprintable():
        raise ConfigError("--name must be printable text. Give the name that `rimsight model` shows.")
    try:
        signed = sign_model(
            model, out, read_private_key(key, passphrase_file), release, name, needs_onnxruntime
        )
    except ValidationError:
        raise ConfigError(
            "Write --needs-onnxruntime as in 1.20, and give a --release of 0 or more."
        ) from None
    say(f"Wrote {out}: {signed.id}, signed by {short(signed.key)}.")
