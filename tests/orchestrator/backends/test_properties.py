import subprocess

from orchestrator.backends.properties import to_properties
from tests.support.jdk import jdk_home

READER = """
import java.nio.file.*;
import java.util.*;
public class Read {
    public static void main(String[] args) throws Exception {
        Properties read = new Properties();
        read.load(Files.newBufferedReader(Path.of(args[0])));
        for (String key : read.stringPropertyNames())
            System.out.println(
                HexFormat.of().formatHex((key + "\\0" + read.get(key)).getBytes("UTF-8")));
    }
}
"""


def test_java_reads_back_exactly_what_was_written(tmp_path):
    conf = {
        "a b:c=d#e!": "x",
        "#a": "one\nspark.injected=2",
        "path": "C:\\new\\u1\\",
        "é": "数\r\t😀",
        "e": "",
    }
    (tmp_path / "Read.java").write_text(READER)
    (tmp_path / "conf").write_text(to_properties(conf), encoding="utf-8")
    java = jdk_home() / "bin" / "java"
    lines = subprocess.check_output([java, "Read.java", "conf"], cwd=tmp_path, text=True).split()
    assert dict(bytes.fromhex(line).decode().split("\0") for line in lines) == conf
