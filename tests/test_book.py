"""Open every page of the built book in a browser, as a reader would."""

import functools
import re
import subprocess
import sys
from urllib.parse import unquote, urldefrag, urlsplit

import pytest
import yaml

from setup_cell import ROOT, chapters, repository_url

pytestmark = pytest.mark.book

HTML = ROOT / "book/_build/html"
MATHJAX = ROOT / "book/_build/node_modules/mathjax"
PAGES = sorted(
    path.relative_to(HTML).as_posix()
    for folder in ("nbs", "book")
    for path in (HTML / folder).rglob("*.html")
)
FAULTS = {
    "a traceback": r"Traceback \(most recent call last\)",
    "an nbdev directive": r"(?m)^# ?\| *\w+",
    "an object where its picture should be": r"<(Axes|Figure size|seaborn\.|matplotlib\.)",
}
DESKTOP, PHONE = {"width": 1400, "height": 1000}, {"width": 390, "height": 800}
LEAST_CONTRAST = 4.5  # WCAG's level AA, for text of ordinary size


@functools.cache
def _anchors(path):
    return set(re.findall(r' id="([^"]*)"', path.read_text(encoding="utf-8")))


def _is_broken(url):
    path = ROOT / unquote(urlsplit(url).path)
    fragment = unquote(urldefrag(url).fragment)
    return not path.is_file() or bool(fragment and fragment not in _anchors(path))


def _answer(route):
    """Serve MathJax from its npm package, and let nothing else leave the machine."""
    if found := re.search(r"/npm/mathjax@[^/]+/(.*)", route.request.url):
        route.fulfill(path=MATHJAX / found[1])
    else:
        route.abort()


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page(viewport=DESKTOP)
    tab.add_init_script(path=ROOT / "tests/page_checks.js")
    tab.route(re.compile("^https?:"), _answer)
    # The icons and the search index are most of a page's loading time.
    tab.route(re.compile(r"/(fontawesome|searchindex)\.js"), lambda route: route.abort())
    tab.set_default_timeout(120_000)
    return tab


def _check_buttons(html, notebook, address):
    """The page's Colab and GitHub buttons name its own notebook, at its path in the repository."""
    page = (html / notebook).with_suffix(".html").read_text(encoding="utf-8")
    header = page[page.index("article-header-buttons") : page.index("<article")]
    buttons = re.findall(r'href="(https://[^"?]*)/blob/main/([^"?]*)', header)
    colab = address.replace("github.com", "colab.research.google.com/github")
    assert sorted(buttons) == [(colab, notebook), (address, notebook)]
    assert (ROOT / notebook).is_file()


def test_every_chapter_has_buttons_that_name_its_notebook():
    for path in chapters():
        _check_buttons(HTML, path.relative_to(ROOT).as_posix(), repository_url())


def test_the_buttons_follow_the_address(tmp_path):
    address, chapter = "https://github.com/someone/tables", "nbs/analysis/style"
    config = yaml.safe_load((ROOT / "book/_config.yml").read_text(encoding="utf-8"))
    config["repository"]["url"] = address
    config["sphinx"][
        "local_extensions"
    ] = {}  # they run the chapters, which the buttons do not need
    (tmp_path / "config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    (tmp_path / "toc.yml").write_text(f"format: jb-book\nroot: {chapter}\n", encoding="utf-8")
    build = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", ROOT]
    files = ["--config", tmp_path / "config.yml", "--toc", tmp_path / "toc.yml"]
    subprocess.run([*build, *files, "--path-output", tmp_path], check=True)
    _check_buttons(tmp_path / "_build/html", f"{chapter}.ipynb", address)


def test_the_checks_find_faint_text_and_a_wide_line(tab):
    tab.set_viewport_size(PHONE)
    tab.goto(
        """data:text/html,<article class="bd-article"><p>plain</p>
        <div style="background: rgb(30, 30, 30)"><p style="color: rgb(60, 60, 60)">faint</p></div>
        <p style="white-space: pre; width: 900px">wide</p>
        <div style="overflow-x: auto"><p style="width: 900px">scrolls</p></div></article>"""
    )
    assert [text for text, _ in tab.evaluate("faintText", LEAST_CONTRAST)] == ["faint"]
    assert tab.evaluate("offTheSide()") == ["wide"]


def test_the_reference_shows_parameters_and_inherited_methods():
    page = HTML / "book/api/models.html"
    assert {"gceals.GCEALS.predict", "gceals.GCEALS.assign"} <= _anchors(page)
    assert "<strong>random_state</strong>" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", PAGES)
def test_page(tab, name):
    tab.set_viewport_size(DESKTOP)
    tab.goto((HTML / name).as_uri())
    article = tab.locator("article.bd-article")
    if article.locator(".math").count():
        tab.evaluate("() => MathJax.startup.promise.then(() => null)")
        untypeset = article.locator(".math:not(:has(mjx-container))")
        assert untypeset.all_text_contents() == []
    # MathJax reports bad syntax as an error, but only paints an unknown command red.
    errors = article.locator("[data-mjx-error], mjx-assistive-mml mtext[mathcolor=red]")
    assert errors.all_text_contents() == []

    text = article.text_content()
    assert [fault for fault, pattern in FAULTS.items() if re.search(pattern, text)] == []
    prose = article.evaluate(
        """article => {
            const copy = article.cloneNode(true);
            copy.querySelectorAll("pre, code, style, .math, mjx-container, .sig")
                .forEach(element => element.remove());
            return copy.textContent;
        }"""
    )
    assert re.findall(r".*(?:\$\$|\$\\|\\[a-z]+\{|\]\(\.\./).*", prose) == [], "unrendered markup"

    urls = tab.eval_on_selector_all("a[href], img[src]", "all => all.map(e => e.href || e.src)")
    assert [url for url in set(urls) if url.startswith("file:") and _is_broken(url)] == []

    tab.add_style_tag(content="* { transition: none !important; }")
    for theme in ("light", "dark"):
        tab.evaluate("theme => { document.documentElement.dataset.theme = theme; }", theme)
        assert tab.evaluate("faintText", LEAST_CONTRAST) == [], f"in the {theme} theme"
    tab.set_viewport_size(PHONE)
    assert tab.evaluate("offTheSide()") == []
