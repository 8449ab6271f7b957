"""The markup by which htmx applies an update to one part of the page."""


def partial(dom_id: str, swap: str, html: str) -> str:
    return f'<hx-partial hx-target="#{dom_id}" hx-swap="{swap}">{html}</hx-partial>'
