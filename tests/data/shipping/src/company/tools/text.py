"""`company` and `company.tools` are namespace packages: they have no `__init__.py`."""


def shout(text):
    return text.upper()
