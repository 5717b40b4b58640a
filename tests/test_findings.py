import json
import warnings

import pytest

from strat_env.findings import Findings, Plot, Section, Table, recorded_warnings, with_warnings
from strat_env.training.cli.narration import print_findings
from strat_env.training.report.findings_page import findings_page

MARKUP = "<script>alert(1)</script>"


def find():
    for _ in range(2):
        warnings.warn("the table is odd", stacklevel=1)
    section = Section("Groups", [MARKUP], Table(["Group", "Risk"], [[MARKUP, "0.25"]]))
    return Findings(headline="Use 640.", sections=[section], assumptions=["Nobody moves."], data={"cutoff": 640})


def test_a_warning_is_in_every_view_even_if_the_filters_hide_it(capsys):
    with warnings.catch_warnings(action="ignore"):
        findings = with_warnings(find)
    print_findings(findings, as_json=True)
    assert json.loads(capsys.readouterr().out) == {"cutoff": 640, "warnings": ["the table is odd"]}
    print_findings(findings)
    assert "Read the warnings" in capsys.readouterr().out
    page = findings_page(findings, MARKUP, MARKUP)
    assert all(text in page for text in ("The table is odd", "<h1>Use 640</h1>", "0.25", "Nobody moves."))
    assert "<script" not in page


def test_a_recorded_warning_is_given_once_also_if_the_work_then_fails():
    def fail():
        with recorded_warnings():
            find()
            raise ValueError("no cut-off")

    with pytest.warns(UserWarning, match="odd") as given, pytest.raises(ValueError, match="no cut-off"):
        fail()
    assert len(given) == 1


def test_a_plot_is_drawn_only_for_a_page(capsys):
    drawn = []
    plot = Plot("Risks", lambda: drawn.append("risks") or b"<svg/>")
    findings = Findings(headline="Use 640.").extended(sections=[Section("Risks", plots=[plot])])
    print_findings(findings)
    assert (capsys.readouterr().out, drawn) == ("Use 640.\n", [])
    assert ('alt="Risks"' in findings_page(findings, "t.csv"), drawn) == (True, ["risks"])
