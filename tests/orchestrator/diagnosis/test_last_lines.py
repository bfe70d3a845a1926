from orchestrator.diagnosis.last_lines import LastLines


def test_it_gives_exactly_the_last_lines_after_any_number():
    kept, lines = LastLines(60), [f"línea {n}\r\u2028" * (n % 3) for n in range(200)]
    for count, line in enumerate(lines, 1):
        kept.append(line)
        assert kept.to_list() == lines[:count][-60:]
