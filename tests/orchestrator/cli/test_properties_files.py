"""Java's own reading is compared with this one in spark_submit/test_grammar.py."""

import pytest

from orchestrator.cli.properties_files import Property, read_properties
from orchestrator.errors import InvalidInput

TEXT = "# note\nspark.a=s3a\\://b \\\n   c\n\nspark.é : \\u00e9 \n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_entries_keep_their_lines_however_the_file_is_saved(tmp_path, encoding, line_end):
    (path := tmp_path / "conf").write_text(TEXT, encoding, newline=line_end)
    assert read_properties([path]) == {
        "spark.a": Property("s3a://b c", str(path), 2),
        "spark.é": Property("é", str(path), 5),
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [(f"{TEXT}spark.b=C:\\users", "conf:6: `\\users` is not an escape"), ("#" * 2**21, "1 MiB")],
    ids=["escape", "size"],
)
def test_a_bad_file_is_named(tmp_path, text, said):
    (path := tmp_path / "conf").write_text(text, "utf-8")
    with pytest.raises(InvalidInput) as refusal:
        read_properties([path])
    assert said in refusal.value.message


def test_another_encoding_is_refused_only_where_it_would_spoil_an_entry(tmp_path):
    (path := tmp_path / "conf").write_text("# réglages\nspark.a=1\n", "cp1252")
    assert read_properties([path])["spark.a"].value == "1"
    path.write_text("# réglages\nspark.a=é\n", "cp1252")
    with pytest.raises(InvalidInput, match="conf:2: This is not UTF-8"):
        read_properties([path])
