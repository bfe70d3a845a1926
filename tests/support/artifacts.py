"""Small archives for jobs to depend on, made in memory."""

import contextlib
import io
import shutil
import subprocess
import tarfile
import zipfile
from importlib.util import find_spec
from pathlib import Path

from aiohttp import web

from tests.support.jdk import jdk_home
from tests.support.shared import ROOT

SHIPPING = ROOT / "tests" / "data" / "shipping"
SPARK_HOME = Path(find_spec("pyspark").origin).parent
# Files to ship beside SHIPPING's, and what each relative path must then open, wherever it runs.
BESIDE_CODE = {
    "conf/prod.json": "prod",
    ".hidden": "dot file",
    "code/query.sql": "in a folder named code",
    "deep/by name.txt": "a dependency",
    "test.py": "raise ImportError('This is outside the import root, src.')",
}
RELATIVE_PATHS = {
    **{path: BESIDE_CODE[path] for path in ("conf/prod.json", ".hidden", "code/query.sql")},
    "code/conf/prod.json": "prod",
    "by name.txt": "a dependency",
    "deep/by name.txt": "a dependency",
}


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tar_of(files):
    """A value may also be a TarInfo, for entries that aren't plain files."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in files.items():
            if isinstance(content, tarfile.TarInfo):
                content.name = name
                archive.addfile(content)
            else:
                member = tarfile.TarInfo(name)
                member.size = len(content.encode())
                archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def wheel_of(module, source):
    info = f"{module}-1.0.dist-info"
    return zip_of(
        {
            f"{module}.py": source,
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
    )


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def build_jar(folder):
    """Compile a Spark job whose lambda has to reach the executors."""
    tools = jdk_home() / "bin"
    shutil.copy(ROOT / "tests" / "data" / "Squares.java", folder)
    classpath = f"{SPARK_HOME}/jars/*"
    compile_it = [
        tools / "javac",
        "-proc:none",
        "--release",
        "17",
        "-cp",
        classpath,
        "Squares.java",
    ]
    subprocess.run(compile_it, cwd=folder, check=True, capture_output=True)
    classes = {each.name: each.read_bytes() for each in folder.glob("*.class")}
    (folder / "squares.jar").write_bytes(zip_of(classes))
    return folder / "squares.jar"


@contextlib.asynccontextmanager
async def file_server(folder, host, tls=None):
    """Yield the URL of a folder. Its listings make it a package index too."""
    app = web.Application()
    app.router.add_static("/", folder, show_index=True)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, host, 0, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://{host}:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
