"""Open every page of the built book in a browser, as a reader would."""

import functools
import re
from urllib.parse import unquote, urldefrag, urlsplit

import pytest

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
    tab = browser.new_page(viewport={"width": 1400, "height": 1000})
    tab.route(re.compile("^https?:"), _answer)
    # The icons and the search index are most of a page's loading time.
    tab.route(re.compile(r"/(fontawesome|searchindex)\.js"), lambda route: route.abort())
    tab.set_default_timeout(120_000)
    return tab


def test_every_chapter_has_a_page_and_a_colab_button():
    colab = repository_url().replace("github.com", "colab.research.google.com/github")
    for path in chapters():
        name = path.relative_to(ROOT)
        page = (HTML / name).with_suffix(".html").read_text(encoding="utf-8")
        assert f"{colab}/blob/main/{name.as_posix()}" in page


@pytest.mark.parametrize("name", PAGES)
def test_page(tab, name):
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
