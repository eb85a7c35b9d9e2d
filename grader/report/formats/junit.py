"""JUnit XML, a test case for each check. GitLab shows only the elements' text."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from grader.model.result import Check, Result
from grader.model.text import plain
from grader.report import wording
from grader.report.feedback import Feedback, fit_to_size, one_line
from grader.report.format_context import FormatContext

_ATTACHMENT = re.compile(r"\[\[(?=ATTACHMENT\|)", re.IGNORECASE)
_NOT_XML = re.compile("[\ufffe\uffff]")  # `plain` has spelt out the others


def render(result: Result, context: FormatContext) -> str:
    return fit_to_size(result, lambda feedback: _document(_suite(feedback, context)))


def refusal(reason: str) -> str:
    suite = Element("testsuite", name="grade")
    case = SubElement(suite, "testcase", classname="grade", name="Grading")
    SubElement(case, "error", message="Not graded").text = plain(reason)
    return _document(suite)


def _suite(feedback: Feedback, context: FormatContext) -> Element:
    result = feedback.result
    suite = Element("testsuite", name=one_line(result.assignment))
    titles = [check.title for check in result.checks]
    for check in result.checks:
        # GitLab keeps only the first of a name.
        name = one_line(check.title) + f" ({check.id})" * (titles.count(check.title) > 1)
        group = one_line(f"{result.assignment}.{check.group}")
        case = SubElement(suite, "testcase", classname=group, name=name)
        if file := next(filter(None, (context.path(f.file) for f in feedback.causes(check))), ""):
            case.set("file", one_line(file))
        summary = f"{wording.status(check).capitalize()}: {wording.points(check)} points"
        is_passed = check.status == "passed"
        detail = SubElement(case, _tag(check), {} if is_passed else {"message": summary})
        detail.text = f"{summary}\n\n{feedback.explanation(check)}".rstrip()
    SubElement(suite, "system-out").text = feedback.overview()
    return suite


def _tag(check: Check) -> str:
    if check.status == "unmeasured":
        return "error" if check.reason == "fault" else "skipped"
    return "system-out" if check.status == "passed" else "failure"


def _document(suite: Element) -> str:
    suite.set("tests", str(len(suite.findall("testcase"))))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    root = Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", _ATTACHMENT.sub("[[ ", ElementTree.tostring(root, "unicode")))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'
