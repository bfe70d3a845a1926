"""Bundles: a job's code as a tar.gz, named by its SHA-256, for the driver and the executors."""

from orchestrator.bundles.archive import MAX_PACKED_BYTES, Bundle, list_files, unpack
from orchestrator.bundles.checks import check_contents
from orchestrator.bundles.packing import pack_job

__all__ = ["MAX_PACKED_BYTES", "Bundle", "check_contents", "list_files", "pack_job", "unpack"]
