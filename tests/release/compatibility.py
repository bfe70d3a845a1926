"""Compares what a release offered with what today's code offers."""


def breaks(released, current, path=()):
    """Yield a line for each change to a surface that could break a user. Additions are fine.

    A list may grow and change its order, with two exceptions. One named `positional` may grow only
    at its end, and one named `required` may only shrink.
    """
    where = f"{' > '.join(path)}: " if path else ""
    if isinstance(released, dict):
        for name in current.get("required", ()):
            if name not in released.get("required", ()):
                yield f"{where}{name} is newly required"
        for key, value in released.items():
            if key not in current:
                yield f"{where}{key} is gone"
            elif key != "required":
                yield from breaks(value, current[key], (*path, key))
    elif isinstance(released, list) and path[-1:] != ("positional",):
        yield from (f"{where}{item} is gone" for item in released if item not in current)
    elif released != (current[: len(released)] if isinstance(released, list) else current):
        yield f"{where}was {released}, and is {current}"


def without_empty_parts(surface):
    """Drop the empty lists and maps of a description, so that the recorded file is short."""
    if not isinstance(surface, dict):
        return surface
    parts = {key: without_empty_parts(value) for key, value in surface.items()}
    # A name with nothing to say about it, such as a property of an enum, still has to exist.
    return {key: part for key, part in parts.items() if part not in ([], {}) or "." in key}


def cut_to(released, current):
    """Return an API answer without the fields that the release's answer did not have."""
    if isinstance(released, dict) and isinstance(current, dict):
        return {key: cut_to(released[key], current[key]) for key in released if key in current}
    if isinstance(released, list) and isinstance(current, list) and len(released) == len(current):
        return list(map(cut_to, released, current))
    return current
