"""The page, as a file and as Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from knockon.errors import KnockonError
from knockon.reports.page import report
from tests.reports.results import RESULTS

DESK, PHONE = 1100, 340

# The report allows no script, so it is measured from a page that holds it in frames.
MEASURE = """<script>
function measure(page) {
  const all = selector => [...page.querySelectorAll(selector)];
  const boxes = selector => all(selector).map(node => node.getBoundingClientRect().toJSON());
  const texts = selector => all(selector).map(node => node.innerText.replace(/\\s+/g, " ").trim());
  const folded = all("details:not([open])").map(node => (node.open = true, node.id));
  return {
    folded, text: page.body.innerText, headline: texts("h1")[0],
    sections: all("section").map(node => node.id),
    rules: texts(".rules tbody tr"), mix: texts(".bars tbody tr"), thin: texts("#thin tr"),
    labels: texts(".plot .label"), labelBoxes: boxes(".plot .label"), bars: boxes(".bar rect"),
    zero: boxes(".interval .zero"), ends: boxes(".interval .cap"),
    clipped: all(".plot .label > *").filter(node => node.scrollWidth > node.clientWidth).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    active: all("script, img, iframe, object, embed, a").length,
    requests: page.defaultView.performance.getEntriesByType("resource").length,
  };
}
onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  const found = Object.fromEntries(frames.map(f => [f.name, measure(f.contentDocument)]));
  document.body.textContent = JSON.stringify(found);
};
</script>"""


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    folder = tmp_path_factory.mktemp("pages")
    frames = []
    for name, result in RESULTS.items():
        report(result, folder / "page.html", about="<img src=x> is simulated.")
        source = html.escape((folder / "page.html").read_text("utf-8"))
        frames += [
            f'<iframe name="{name} {width}" width="{width}" srcdoc="{source}"></iframe>'
            for width in (DESK, PHONE)
        ]
    holder = folder / "holder.html"
    holder.write_text(f'<meta charset="utf-8">{MEASURE}<body>{"".join(frames)}', "utf-8")
    command = [browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
    command += ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium will not start as root with its sandbox
    command += [f"--user-data-dir={folder / 'profile'}", "--dump-dom", holder.as_uri()]
    dump = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", dump.stdout, re.S)[1]))
    return lambda name, width=DESK: found[f"{name} {width}"]


def test_a_manager_sees_the_verdict_the_rules_and_what_changes(rendered):
    page = rendered("ordinary")
    assert page["headline"].startswith("Adopt the rules below")
    assert page["sections"] == ["gain", "rules", "changes", "curves", "thin", "checks"]
    assert page["folded"] == ["trials", "method", "roles"]
    assert "95% interval 61,000 to 88,200" in page["text"]
    assert page["rules"][0] == "1 backlog ≥ 20 clean 6,000 1,500"
    assert "65% of the logged decisions would have been different" in page["text"]
    # Rows left to current practice count under the action that practice took.
    assert page["mix"] == ["clean 15% 60%", "discount 55% 10%", "full price 30% 30%"]
    assert page["thin"] == [
        "Rule 3 “full price” was tried only 12 times in 1,500 rows.",
        "Where backlog > 90 “discount” was tried only once in 40 rows.",
    ]


def test_charts_are_drawn_to_scale(rendered):
    page = rendered("ordinary")
    low, high = (end["x"] - page["zero"][0]["x"] for end in page["ends"])
    assert low / high == pytest.approx(61_000 / 88_200, abs=0.005)
    assert page["bars"][0]["width"] / page["bars"][2]["width"] == pytest.approx(15 / 55, abs=0.005)
    # Sums of geometric series: 5,000 (1 - 0.95^60) / 0.05 - 7,000 / 0.24, and the like.
    assert page["labels"][3:] == ["This policy +66,000", "Current practice", "Best today -67,000"]
    harm = rendered("tiny")
    assert all(end["x"] < harm["zero"][0]["x"] for end in harm["ends"])


def test_sections_that_do_not_apply_are_left_out(rendered):
    assert rendered("unchanged")["sections"] == ["gain", "notes", "curves", "checks"]
    assert rendered("unchanged")["ends"] == []
    assert "curves" not in rendered("tiny")["sections"]


def test_a_crowded_summary_is_shown_whole(rendered):
    page = rendered("crowded")
    assert "only a summary" in page["text"]
    assert page["rules"][12] == "13 otherwise keep current practice"
    assert len(page["mix"]) == 25


@pytest.mark.parametrize("width", [DESK, PHONE])
@pytest.mark.parametrize("name", RESULTS)
def test_nothing_spills_or_collides(rendered, name, width):
    page = rendered(name, width)
    assert (page["overflow"], page["clipped"]) == (0, 0)
    for index, one in enumerate(page["labelBoxes"]):
        for other in page["labelBoxes"][:index]:
            apart = one["top"] >= other["bottom"] or other["top"] >= one["bottom"]
            assert apart or one["left"] != other["left"]


def test_the_users_text_stays_text(rendered):
    page = rendered("markup")
    assert "<script>document.title='run'</script><img src=x>" in page["headline"]
    assert "<img src=x> is simulated." in page["text"]
    assert (page["active"], page["requests"]) == (0, 0)


def test_the_file_is_small_and_needs_nothing_else(tmp_path):
    report(RESULTS["ordinary"], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert len(page) < 40_000
    assert not re.search(r"https?:|url\(|@import|<script|src=", page)
    assert "private name" not in page  # the log's rows stay out


def test_a_mistake_gets_a_message(tmp_path):
    with pytest.raises(KnockonError, match="no folder"):
        report(RESULTS["ordinary"], tmp_path / "absent" / "page.html")
    with pytest.raises(KnockonError, match="not a Policy"):
        report(RESULTS["ordinary"].policy, tmp_path / "page.html")
