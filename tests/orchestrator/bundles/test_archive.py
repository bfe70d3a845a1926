import io
import tarfile

import pytest

from orchestrator.bundles import archive, list_files, unpack
from orchestrator.errors import TooLarge
from tests.support.artifacts import tar_of
from tests.support.specs import refusal_of


def entry(kind, target=""):
    member = tarfile.TarInfo()
    member.type, member.linkname = kind, target
    return member


def test_an_archive_as_tar_makes_it_is_accepted_and_unpacks(tmp_path):
    members = {
        ".": entry(tarfile.DIRTYPE),
        "./a.py": "x",
        "./b/a": entry(tarfile.SYMTYPE, "../a.py"),
    }
    assert list_files(io.BytesIO(tar_of(members))) == {"a.py", "b/a"}
    unpack(io.BytesIO(tar_of(members)), tmp_path)
    assert (tmp_path / "b" / "a").read_text() == "x"


@pytest.mark.parametrize(
    "members",
    [
        {"../a": ""},
        {"/a": ""},
        {"b/../../a": ""},
        {"a": entry(tarfile.SYMTYPE, "/tmp")},
        {"a": entry(tarfile.SYMTYPE, "..")},
        {"a": entry(tarfile.SYMTYPE, "."), "a/b": entry(tarfile.SYMTYPE, "..")},
        {"a": entry(tarfile.SYMTYPE, "."), "b": entry(tarfile.SYMTYPE, "a/..")},
        {"a": entry(tarfile.LNKTYPE, "../b")},
        {"a": entry(tarfile.FIFOTYPE)},
    ],
    ids=lambda members: ",".join(members),
)
def test_an_entry_that_could_leave_the_folder_is_refused(members):
    assert "not a file within its folder" in refusal_of(list_files, io.BytesIO(tar_of(members)))


@pytest.mark.parametrize("data", [b"", b"text", tar_of({"a": "x" * 999})[:-6]], ids=len)
def test_a_damaged_archive_is_refused(data):
    assert "not a whole tar.gz" in refusal_of(list_files, io.BytesIO(data))


def test_an_archive_that_unpacks_too_large_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(TooLarge):
        list_files(io.BytesIO(tar_of({"a": "x" * 600, "b": "x" * 600})))
