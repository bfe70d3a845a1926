"""What several tests of the page look for and do."""

MARKUP = '<img src=x onerror="alert(1)">'


def names(page):
    return page.locator("tbody a")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def enter(page, label, text):
    field = page.locator("#filters .fields").get_by_label(label)
    await field.fill(text)
    await field.press("Enter")


async def show_tab(page, is_shown):
    """Headless Chromium never hides a tab, so this stands in for that."""
    await page.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", {value, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        not is_shown,
    )
