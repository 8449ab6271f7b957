"""Fills in and sends a page's form as a browser does, hidden inputs included."""

from html.parser import HTMLParser


class _Inputs(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "option" and "selected" in attrs and self.select:
            self.values[self.select].append(attrs["value"])
        elif not name or "disabled" in attrs or kind == "submit":
            return
        elif tag == "select":
            self.select, self.values[name] = name, []
        elif tag == "textarea":
            self.textarea, self.values[name] = name, [""]
        elif tag == "input" and kind not in ("checkbox", "radio"):
            self.values.setdefault(name, []).append(attrs.get("value") or "")
        elif tag == "input" and "checked" in attrs:
            self.values.setdefault(name, []).append(attrs.get("value", "on"))

    def handle_data(self, data):
        if self.textarea:
            self.values[self.textarea] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.select = self.textarea = None


def inputs(page):
    """What the page's forms would send if nobody touched them."""
    found = _Inputs(page.text).values
    return {name: one[0] if len(one) == 1 else one for name, one in found.items() if "__prefix__" not in name}


def submit(client, page, changes=None, **more):
    """Sends the form of `page`, a response, with changes. `None` unticks a box."""
    data = {**inputs(page), **(changes or {}), **more}
    sent = {name: value for name, value in data.items() if value is not None}
    return client.post(page.wsgi_request.get_full_path(), sent)
