"""Adds bytecode to zips of Python modules, which Python otherwise compiles at every import."""

import py_compile
import sys
import tempfile
import zipfile
from pathlib import Path


def add_bytecode(path: str) -> None:
    with zipfile.ZipFile(path, "a") as archive, tempfile.TemporaryDirectory() as scratch:
        for name in archive.namelist():
            if name.endswith(".py") and "/tests/" not in name:
                compiled = py_compile.compile(
                    archive.extract(name, scratch),
                    cfile=str(Path(scratch, "module.pyc")),
                    dfile=f"{path}/{name}",
                    doraise=True,
                    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
                )
                archive.write(compiled, f"{name}c")


if __name__ == "__main__":
    for each in sys.argv[1:]:
        add_bytecode(each)
