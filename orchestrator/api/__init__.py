"""HTTP: routes, server-sent events and problem documents."""

from orchestrator.api.app import make_app, make_bundle_app

__all__ = ["make_app", "make_bundle_app"]
