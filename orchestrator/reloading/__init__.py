"""Reloads a running server's config and certificate, on request and when their files change."""
