"""Every button keeps a readable label while it is pointed at, focused or pressed."""

import asyncio

from chat.rendering.theme import READABLE, contrast, stylesheet
from tests.browser.steps import open_stored

BUTTONS = "button, .button, .entry"
THEMES = {accent: stylesheet(accent) for accent in ("#2563eb", "#ff0", "#001", "#fff", "#777", "#e11d48")}
STATES = [["hover"], ["focus", "focus-visible"], ["hover", "focus", "active"]]
# Hidden ones too, such as those in dialogs. A canvas lays each background over the one behind it.
INKS_AND_GROUNDS = """([selector, themes]) => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const paint = (color) => {
        pen.fillStyle = color;
        pen.fillRect(0, 0, 1, 1);
        return [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    };
    const ground = (node) => {
        if (node !== document.body) ground(node.parentElement);
        return paint(getComputedStyle(node).backgroundColor);
    };
    document.adoptedStyleSheets = [new CSSStyleSheet()];
    return Object.entries(themes).flatMap(([accent, css]) => {
        document.adoptedStyleSheets[0].replaceSync(css);
        return [...document.querySelectorAll(selector)].map((node) => [
            accent, node.ariaLabel ?? node.innerText, ground(node), paint(getComputedStyle(node).color),
        ]);
    });
}"""


async def unreadable(page):
    tools = await page.context.new_cdp_session(page)
    await tools.send("DOM.enable")
    await tools.send("CSS.enable")
    root = (await tools.send("DOM.getDocument"))["root"]["nodeId"]
    nodes = (await tools.send("DOM.querySelectorAll", {"nodeId": root, "selector": BUTTONS}))["nodeIds"]
    assert nodes, page.url
    found = []
    for state in STATES:
        forced = [{"nodeId": node, "forcedPseudoClasses": state} for node in nodes]
        await asyncio.gather(*(tools.send("CSS.forcePseudoState", one) for one in forced))
        for scheme in ("light", "dark"):
            await page.emulate_media(color_scheme=scheme)
            for accent, label, ground, ink in await page.evaluate(INKS_AND_GROUNDS, [BUTTONS, THEMES]):
                if contrast(ink, ground) < READABLE:
                    found.append((page.url, label, state, scheme, accent))
    await tools.detach()
    return found


async def test_labels_stay_readable(visitors, dana):
    visitors.expected += ["404"]
    options = {"reduced_motion": "reduce"}
    page = await open_stored(visitors, dana, "When?", "Monday.", state="stopped", options=options)
    found = await unreadable(page)
    for path in ("/?order=1042", "/orders/", "/privacy/", "/accounts/logout/", "/missing/"):
        await page.goto(path)
        found += await unreadable(page)
    await page.context.clear_cookies()
    await page.goto("/")
    assert found + await unreadable(page) == []
