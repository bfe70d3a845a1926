import io
import os

import pytest

from orchestrator.bundles import archive, list_files, pack_job, selection
from orchestrator.errors import TooLarge
from tests.support.artifacts import write_files
from tests.support.specs import MAIN, job_of, refusal_of


def shipped(folder, files, **fields):
    _, bundle = pack_job(job_of(**{"main": "job.py", **fields}), write_files(folder, files))
    assert list_files(io.BytesIO(bundle.data)) == bundle.files
    return {name for name in bundle.files if not name.endswith("ignore")}


def empty(*names):
    return dict.fromkeys(names, "")


def test_ignore_files_work_as_gits_do_at_every_level(tmp_path):
    files = {
        ".gitignore": "*.log\nout/\n/top.txt\n*.csv\n!\n",
        ".berthignore": "notes/\r\n!rates.csv\r\n".encode("utf-16"),
        "sub/.gitignore": "!keep.log\nlocal.py",
        **empty("job.py", "a.log", "out/a.py", "top.txt", "notes/a.md", "rates.csv", "big.csv"),
        **empty("local.py", "sub/top.txt", "sub/keep.log", "sub/local.py"),
    }
    assert shipped(tmp_path, files) == {
        "job.py",
        "rates.csv",
        "local.py",
        "sub/top.txt",
        "sub/keep.log",
    }


def test_the_repositorys_rules_apply_in_a_subfolder_unless_they_ignore_all_of_it(tmp_path):
    files = {".git/HEAD": "", ".gitignore": "*.log\nbuild/", **empty("app/job.py", "app/a.log")}
    assert shipped(tmp_path, files, main="app/job.py") == {"job.py"}
    files = empty("build/job.py", "build/helper.py")
    assert shipped(tmp_path, files, main="build/job.py") == {"job.py", "helper.py"}


def test_env_files_caches_and_environments_are_never_shipped(tmp_path):
    files = {".berthignore": "!.env", **empty("job.py", ".env", ".env.prod", "sub/prod.env")}
    files |= empty(".git/HEAD", "__pycache__/job.pyc", "venv/pyvenv.cfg", "venv/lib/a.py")
    (tmp_path / "settings").symlink_to(".env")
    assert shipped(tmp_path, files) == {"job.py"}
    assert "never shipped" in refusal_of(shipped, tmp_path, {}, deps={"files": [".env"]})


def test_links_are_followed_unless_they_form_a_cycle(tmp_path):
    write_files(tmp_path, empty("common/util.py", "app/job.py"))
    for name, target in {"common": "../common", "loop": ".", "up": "..", "broken": "gone"}.items():
        (tmp_path / "app" / name).symlink_to(target)
    os.mkfifo(tmp_path / "app" / "pipe")
    assert shipped(tmp_path, {}, main="app/job.py") == {"job.py", "common/util.py"}


def test_the_digest_depends_only_on_the_content(tmp_path):
    def digest(folder, text):
        write_files(tmp_path / folder, {"job.py": text, "pkg/a.py": ""})
        os.utime(tmp_path / folder / "job.py", (len(folder), len(folder)))
        return pack_job(job_of(main="job.py"), tmp_path / folder)[0].bundle

    assert digest("one", "a") == digest("another", "a") != digest("one", "b")


def test_the_job_is_rewritten_to_name_its_files_in_the_bundle(tmp_path):
    files = {"app/.gitignore": "dist/", **empty("app/src/job.py", "app/dist/lib.zip", "env.tgz")}
    deps = {"pyFiles": ["app/dist/lib.zip", "s3a://b/lib.zip"], "archives": ["env.tgz#env"]}
    given = job_of(main="app/src/job.py", code="app", pythonPath=["app/src"], deps=deps)
    job, bundle = pack_job(given, write_files(tmp_path, files))
    assert (job.main, job.code, job.python_path) == ("src/job.py", None, ("src",))
    assert job.deps.py_files == ("dist/lib.zip", "s3a://b/lib.zip")
    assert job.deps.archives == (".berth/2/env.tgz#env",)
    assert {"dist/lib.zip", ".berth/2/env.tgz"} < bundle.files


def test_a_job_with_no_local_files_has_no_bundle(tmp_path):
    assert pack_job(job_of(main=MAIN), tmp_path) == (job_of(main=MAIN), None)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"main": "jbo.py"}, "Did you mean job.py?"),
        ({"code": "sub"}, "outside `code`"),
        ({"main": MAIN, "code": "nowhere"}, "code: There is no folder"),
        ({"deps": {"jars": ["a.jar"]}}, "deps.jars[0]: There is no file"),
    ],
)
def test_a_missing_file_or_folder_is_named(tmp_path, fields, said):
    assert said in refusal_of(shipped, tmp_path, empty("job.py", "sub/a.py"), **fields)


@pytest.mark.parametrize("limit", ["MAX_FOLDERS", "MAX_ENTRIES"])
def test_a_walk_that_finds_nothing_to_ship_still_ends(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(selection, limit, 5)
    files = {".gitignore": "*.log", **empty("job.py", *(f"{n}/a.log" for n in range(9)))}
    with pytest.raises(TooLarge, match="ignored or not"):
        shipped(tmp_path, files)


def test_files_that_cannot_shrink_enough_are_refused_before_any_is_packed(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_PACKED_BYTES", 2**20)
    files = {"job.py": "", "text.csv": "a,b\n" * 2**19}
    assert shipped(tmp_path, files) == set(files)
    monkeypatch.delattr(archive.tarfile, "open")
    with pytest.raises(TooLarge, match="over 1 MiB"):
        shipped(tmp_path, {"photo.jpg": os.urandom(3 * 2**19)})


def test_a_pattern_in_deps_ships_the_files_that_match(tmp_path):
    files = empty("job.py", "lib/b.jar", "lib/a.jar", "lib/old.jar/c.jar", "lib/a.txt", "[a].txt")
    base = write_files(tmp_path / "project [1]", files)
    job, _ = pack_job(
        job_of(main="job.py", deps={"jars": ["lib/*.jar"], "files": ["[a].txt"]}), base
    )
    assert (job.deps.jars, job.deps.files) == (("lib/a.jar", "lib/b.jar"), ("[a].txt",))
    nothing = job_of(main="job.py", deps={"jars": ["lib/*.war"]})
    assert f"No file matches {base}/lib/*.war." in refusal_of(pack_job, nothing, base)
