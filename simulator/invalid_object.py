"""The error for a Kubernetes object that can't be read."""

MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What reading such an object raises."""


class InvalidObject(ValueError):
    """A Kubernetes object lacks a field that it must have, or holds the wrong sort of value."""

    def __init__(self, obj: object, error: Exception) -> None:
        kind, name = "An object", ""
        if isinstance(obj, dict):
            kind = obj.get("kind") or kind
            if isinstance(metadata := obj.get("metadata"), dict):
                name = "/".join(str(metadata[it]) for it in ("namespace", "name") if it in metadata)
        if isinstance(error, KeyError):
            fault = f"has no {error}"
        elif isinstance(error, ValueError):
            fault = f"is invalid: {error}"
        else:
            fault = "has a field of the wrong type"
        super().__init__(" ".join(filter(None, (str(kind), name, fault))))
