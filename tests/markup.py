"""A page's HTML as a tree, for tests that need no browser."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

_WITHOUT_AN_END = ("meta", "link", "input")


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder, self.open = TreeBuilder(), []

    def handle_starttag(self, tag, attributes):
        self.builder.start(tag, dict(attributes))
        self.open.append(tag)
        if tag in _WITHOUT_AN_END:
            self.handle_endtag(tag)

    def handle_endtag(self, tag):
        while tag in self.open:
            self.builder.end(inner := self.open.pop())
            if inner == tag:
                break

    def handle_data(self, data):
        self.builder.data(data)


def tree(html):
    parser = _Parser()
    parser.feed(html)
    return parser.builder.close()


def words(element):
    """Without any command or sparkline in it."""
    inner = [element.text or ""]
    for child in element:
        inner += ["" if child.tag in ("code", "svg") else words(child), child.tail or ""]
    return " ".join("".join(inner).split())


def command_in(element):
    return "".join(text for code in element.findall("code") for text in code.itertext())


def cells(section):
    """For each row, its elements by their heading. A list of facts is one row."""
    if facts := section.findall(".//dl/div"):
        return [{words(term): value for term, value in facts}]
    rows = (row.findall("td") for row in section.findall(".//tbody/tr"))
    return [{cell.get("data-label"): cell for cell in row} for row in rows if row]


def every_page(site, path, name):
    """One section of a live page, as it is on each of its pages in turn."""
    while path:
        answer = site.get(path)
        assert answer.status == 200, path
        if (section := tree(answer.text).find(f".//section[@id='{name}']")) is None:
            return
        yield section
        path = next((link.get("href") for link in section.findall(".//a[@rel='next']")), None)
