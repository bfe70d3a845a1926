from orchestrator.diagnosis.noise import without_noise

INCUBATOR = b"WARNING: Using incubator modules: jdk.incubator.vector, jdk.incubator.foreign\n"
UNTARRING = b"Untarring behavior will be deprecated at spark.files and SparkContext.addFile."


def test_the_two_warnings_go_in_either_log_format():
    plain = b"26/01/31 10:00:00 WARN Utils: %s\n" % UNTARRING
    structured = b'{"ts":"2026-01-31T10:00:00Z","level":"WARN","msg":"%s"}\n' % UNTARRING
    assert without_noise(INCUBATOR + b"a\n" + plain + structured + b"b") == b"a\nb"


def test_the_jobs_own_lines_stay():
    own = b"we saw " + INCUBATOR + b"WARNING: the incubator is cold\n" + UNTARRING + b"\n"
    assert without_noise(own) == own
