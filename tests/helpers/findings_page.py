"""Writes the manual's lists of finding codes from the table. `make findings-page` runs it."""

import re
from pathlib import Path

from grader.model.codes import Code

PAGE = Path(__file__).parents[2] / "docs/reference/findings.md"
LISTED = [code for code in Code if code.row.meaning]


def name(code):
    link = f"[`{code}`](../{code.row.page})" if code.row.page else f"`{code}`"
    return link + "\\*" * (code.row.severity == "either")


def up_to_date():
    errors = ["| code | meaning | its line |", "| --- | --- | --- |"]
    advice = ["| code | meaning |", "| --- | --- |"]
    for code in LISTED:
        if code.row.severity == "advice":
            advice.append(f"| {name(code)} | {code.row.meaning} |")
        else:
            errors.append(f"| {name(code)} | {code.row.meaning} | {code.row.line or 'none'} |")
    tables = iter("\n".join(rows) + "\n" for rows in (errors, advice))
    text = PAGE.read_text(encoding="utf-8")
    return re.sub(r"(?m)^\| code \|.*\n(\|.*\n)*", lambda _: next(tables), text)


if __name__ == "__main__":
    PAGE.write_text(up_to_date(), encoding="utf-8")
