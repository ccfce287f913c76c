"""One self-contained HTML file from a template."""

import base64
import os
import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rimsight.errors import RimsightError
from rimsight.inspection.result import utc_now
from rimsight.model.archive import check_writable
from rimsight_export.evaluation.proportion import percent


def check_report_path(path: Path) -> None:
    """The suffix keeps a slip of the hand from overwriting a model or a picture."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise RimsightError(f"{path} is not the name of an HTML file. Give one, such as report.html.")
    if path.exists() and not os.access(path, os.W_OK):
        raise RimsightError(f"{path} is read-only. Give another name.")
    check_writable(path)


def write_page(path: Path, template: str, **content: object) -> None:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    environment.filters["wrappable"] = _wrappable
    path.write_text(environment.get_template(template).render(time=utc_now(), **content), encoding="utf-8")


def _wrappable(name: str) -> Markup:
    """Lets a long name break between its words. `join` escapes each of them."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/])", name))


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
