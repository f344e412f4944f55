"""Read a report as a browser would."""

import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

HOSTILE = '"><script>alert(1)</script><img src=x onerror=a()>$\\frac$&amp;'


class Page(HTMLParser):
    """The tags, the text and the charts of a page. Every tag must be closed in order."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.open, self.words, self.charts = set(), [], [], []
        self.feed(html)
        assert not self.open
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open += [tag] * (tag not in ("meta", "img", "br"))
        for name, value in attributes:
            assert not name.startswith("on")
            assert name != "href" or value.startswith("#")
            if name == "src":
                svg = base64.b64decode(value.removeprefix("data:image/svg+xml;base64,"))
                self.charts.append("|".join(ElementTree.fromstring(svg).itertext()))

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.words.append(data)
