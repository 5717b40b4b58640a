import shutil

import pytest
from playwright.sync_api import sync_playwright
from support import grouped

from strat_env.training import compare

HOSTILE = "<script>document.title='run'</script> $x_1$ & 50% | \\input"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    learners = {HOSTILE: "rrm", "naive": "naive", "best-fixed": "best-fixed"}
    compare("Noisy-v0", learners, keywords={"scenario": grouped(), "horizon": 10}, grid={"sigma": [0.1, 0.4]}, out=out)
    return out


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on the PATH")
@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_stands_alone_fits_the_screen_and_goes_down_to_single_seeds(folder, tmp_path, width):
    alone = shutil.copy(folder / "report.html", tmp_path)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(f"file://{alone}")
        page.get_by_text("Single seeds").first.click()
        assert [url for url in requests if not url.startswith("data:")] == [f"file://{alone}"]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(list(folder.glob("figures/*.svg"))) == 13
        assert min(widths) > 0
        assert page.locator("article details[open] tbody tr").count() == 20
        assert page.get_by_role("cell", name=HOSTILE, exact=True).first.is_visible()
        assert page.locator("script").count() == 0
        assert "'sigma': [0.1, 0.4]" in page.locator("pre").inner_text()


def test_names_stay_text_in_latex_and_markdown(folder):
    assert r"\$x\_1\$ \& 50\% \textbar{} \textbackslash{}input" in (folder / "summary.tex").read_text()
    assert r"\</script\> \$x\_1\$ \& 50% \| \\input" in (folder / "summary.md").read_text()
