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
