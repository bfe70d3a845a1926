"""Takes out of a driver's output the warnings that no user can act on."""

import re

# Spark 4 gives the JVM an incubator module, and no flag silences that. The second is about the
# tar of links that Berth itself puts in `spark.files`.
_WARNINGS = re.compile(
    rb"^(WARNING: Using incubator modules: [\w., ]*"
    rb"|.{0,80}WARN.{0,80}Untarring behavior will be deprecated at spark\.files .{0,400})\r?\n",
    re.MULTILINE,
)


def without_noise(output: bytes) -> bytes:
    """Drop those lines. One that is split between two pieces of output stays."""
    has_any = b"incubator" in output or b"Untarring" in output  # Far quicker than the pattern.
    return _WARNINGS.sub(b"", output) if has_any else output
