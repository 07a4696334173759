"""A person at a real browser. Each page that they reach must fit its window and be legible."""

import csv
from contextlib import contextmanager

WIDTHS = (1280, 390)
FAULTS_OF_LABELS = """() => {
  const faults = [], page = document.documentElement;
  if (page.scrollWidth > page.clientWidth) faults.push("the page scrolls sideways");
  for (const figure of document.querySelectorAll("figure")) {
    if (!figure.checkVisibility()) continue;
    const room = figure.getBoundingClientRect(), seen = [];
    for (const label of figure.querySelectorAll("text")) {
      const box = label.getBoundingClientRect(), text = label.textContent;
      if (!box.width || label.getAttribute("opacity") === "0") continue;
      const {a, b} = label.getScreenCTM();
      const size = parseFloat(getComputedStyle(label).fontSize) * Math.hypot(a, b);
      if (size < 11) faults.push(`small: ${text}`);
      if (box.left < room.left - 2 || box.right > room.right + 2)
        faults.push(`outside: ${text}`);
      for (const [other, its] of seen) {
        const across = Math.min(box.right, its.right) - Math.max(box.left, its.left);
        const down = Math.min(box.bottom, its.bottom) - Math.max(box.top, its.top);
        if (across > 1 && down > 2) faults.push(`${text} overlaps ${other}`);
      }
      seen.push([text, box]);
    }
    if (!seen.length) faults.push("a figure shows no plot");
  }
  return faults;
}"""
_CELLS = """rows => rows.map(row => Object.fromEntries([...row.cells].map(cell => {
  const words = [...cell.childNodes].filter(node => !["CODE", "svg"].includes(node.nodeName));
  return [cell.dataset.label, words.map(node => node.textContent).join("")];
})))"""
_FACTS = "terms => terms.map(term => [term.textContent, term.nextElementSibling.textContent])"


class Visitor:
    def __init__(self, page):
        self.page = page

    def open(self, url):
        self.page.goto(url)
        self._look()

    def click(self, target):
        with self.page.expect_navigation():
            target.click()
        self._look()

    def follow(self, text, within="body"):
        """The first link or button with this text."""
        self.click(self.control(text, within))

    def control(self, text, within="body"):
        controls = self.find(within).locator("a:visible, button:visible")
        return controls.and_(self.page.get_by_text(text, exact=True)).first

    def search(self, words):
        self.page.get_by_role("searchbox").fill(words)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        self._look()

    def download(self, within):
        with self.page.expect_download() as download:
            self.control("CSV", within).click()
        with download.value.path().open(newline="") as file:
            return list(csv.DictReader(file))

    def find(self, selector):
        return self.page.locator(selector).filter(visible=True)

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.find(selector).all_text_contents()]

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def rows(self, within, *labels):
        """The cells under these headings, row by row."""
        rows = self.find(within).locator("tbody tr:not(.group)").evaluate_all(_CELLS)
        return [tuple(row[label] for label in labels) for row in rows]

    def column(self, within, label):
        return [cell for (cell,) in self.rows(within, label)]

    def facts(self, within):
        return dict(self.find(within).locator("dt").evaluate_all(_FACTS))

    @property
    def verdict(self):
        """Its tone, and its words."""
        tone = self.find(".verdict").get_attribute("class").rpartition("-")[2]
        return tone, self.text(".verdict")

    def _look(self):
        faults = self.page.evaluate(FAULTS_OF_LABELS)
        assert not faults, f"{self.page.url}: {faults}"


@contextmanager
def visiting(browser, width, **options):
    """An error in the console, or a request to another host, fails the test."""
    faults, ours = [], ("http://127.0.0.1:", "https://127.0.0.1:", "file:", "data:")
    with browser.new_context(viewport={"width": width, "height": 800}, **options) as context:
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(ours) or faults.append(asked.url))
        yield Visitor(page)
    assert faults == []
