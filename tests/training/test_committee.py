import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from books import Book
from playwright.sync_api import sync_playwright

import strat_env as se
from strat_env.decision.wording import cutoff_text
from strat_env.training.report.findings_page import findings_page
from strat_env.training.report.fit_findings import fit_findings

HOSTILE = "<script>document.title='run'</script> $x_1$ &"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def fitted():
    frame = Book(behaviour="rational", rows=6000, seed=1, only_accepted_outcomes=True).frame
    frame["group"] = np.where(frame.index % 2, HOSTILE, "others")
    return se.fit(frame, score="score", cutoff=640, label="repaid", group="group", gain=100, loss=150, resamples=20)


def page_of(fitted, **changes):
    return findings_page(fit_findings(replace(fitted, **changes), HOSTILE), HOSTILE, HOSTILE)


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
@pytest.mark.slow
def test_the_page_stands_alone_fits_any_screen_and_prints_on_two_sheets(fitted, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(page_of(fitted), encoding="utf-8")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=CHROMIUM).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
        assert page.locator("h1").inner_text() == page.title() == f"Recommended cut-off: {cutoff_text(fitted.decision)}"
        total = re.search(r"Total profit rises by\n([\d,]+)", page.locator(".keys").inner_text())[1]
        assert int(total.replace(",", "")) == round(6000 * fitted.gain.estimate, -3)
        assert page.get_by_role("rowheader", name=HOSTILE, exact=True).is_visible()
        assert page.locator("script").count() == 0
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
        for width in (360, 1000, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            scrolls = page.evaluate(
                "[...document.querySelectorAll('.scroll')].some(x => x.scrollWidth > x.clientWidth)"
            )
            assert width < 1000 or not scrolls
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 2


def test_without_a_decision_the_verdict_leads_and_periods_left_undrawn_are_owned_up_to(fitted):
    page = page_of(fitted, decision=None, periods=list(fitted.periods) * 5, warnings=[HOSTILE])
    assert f"<h1>{fitted.findings[0][:30]}" in page
    assert (page.count("<img"), "Only the last 3 of the 5" in page, "<script" in page) == (3, True, False)


def test_solve_writes_the_page_and_only_under_the_name_of_a_page(cli):
    command = ["solve", "--env", "Mixed-v0", "--current", "0.2", "--report"]
    status, out, _ = cli(*command, "r.html")
    page = Path("r.html").read_text(encoding="utf-8")
    assert (status, f"<h1>{out.splitlines()[0][:-1]}</h1>" in page, "Assumed, and not measured" in page) == (
        0,
        True,
        True,
    )
    Path("t.csv").write_text("mine")
    assert (cli(*command, "t.csv")[0], Path("t.csv").read_text()) == (2, "mine")
