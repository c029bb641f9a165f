"""Triage as JUnit XML, in which only a test that the profile breaks is a failure."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from trimtab.base.model.suite import Outcome, Outcomes
from trimtab.base.model.triage import Triage
from trimtab.report.escape import printable


def triage_junit(result: Triage, outcomes: Outcomes) -> bytes:
    findings = {each.name: each for each in result.tests}
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=_text(f"{result.project} ({result.profile})"))
    for name in {**outcomes, **findings}:
        outcome, finding = outcomes.get(name, Outcome("passed")), findings.get(name)
        case = SubElement(
            suite, "testcase", name=_text(name), classname=result.profile, time=f"{outcome.seconds:.3f}"
        )
        if not finding:
            if outcome.result == "skipped":
                SubElement(case, "skipped")
            continue
        SubElement(SubElement(case, "properties"), "property", name="verdict", value=finding.verdict)
        message = _text(f"{finding.verdict}: {finding.why}")
        evidence = _text(f"{finding.diagnostics}\n\nReproduce: {finding.reproduce}")
        if finding.verdict == "caused":
            SubElement(case, "failure", message=message, type=finding.signal or "caused").text = evidence
            continue
        if finding.verdict != "unexpected-pass":
            SubElement(case, "skipped", message=message)
        SubElement(case, "system-out").text = evidence
    for attribute, path in {
        "tests": "*",
        "failures": "*/failure",
        "errors": "*/error",
        "skipped": "*/skipped",
    }.items():
        suite.set(attribute, str(len(suite.findall(path))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _text(text: str) -> str:
    """XML has no escape for these."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
