"""A Result as one self-contained page."""

from pathlib import Path

import jinja2

from grader.model.result import Result
from grader.report import wording


def render(result: Result) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.j2").render(result=result, wording=wording)
