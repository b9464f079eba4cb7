"""What must hold of every page, in light and dark, on a desktop and on a phone."""

from axe_playwright_python.sync_playwright import Axe

WIDTHS, SCHEMES = (1280, 390), ("light", "dark")


def serious_violations(page):
    violations = Axe().run(page).response["violations"]
    return [
        (violation["id"], [node["html"][:120] for node in violation["nodes"][:3]])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    ]


def assert_looks_right(page):
    """axe finds nothing serious on the open page, and the page is no wider than the window."""
    for width, scheme in zip((*WIDTHS, *WIDTHS), (*SCHEMES, *reversed(SCHEMES)), strict=True):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        assert serious_violations(page) == [], (width, scheme)
    page.set_viewport_size({"width": WIDTHS[0], "height": 900})
    page.emulate_media(color_scheme="light")
