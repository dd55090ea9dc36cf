import json

import pytest

from tests.texts import REFERENCES


def test_each_output_format_scores_alike_and_the_references_score_100(
    attaware, summarize, table, tmp_path
):
    outputs = [tmp_path / name for name in ("out.jsonl", "out.csv", "out.txt")]
    for path in outputs:
        summarize(table(), "-o", path)
    (tmp_path / "perfect.hypo").write_text("\n".join(REFERENCES))
    result = attaware("evaluate", table(), *outputs, tmp_path / "perfect.hypo", "--json")
    *ours, perfect = json.loads(result.out)["systems"].values()
    assert ours[0] == ours[1] == ours[2]
    assert perfect["rougeLsum"]["mean"] == {"mean": 100, "low": 100, "high": 100}
    assert perfect["rouge1"]["difference"]["low"] > 50
    assert "ROUGE-Lsum" in attaware("evaluate", table(), outputs[0], "--limit", 5).out


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "doc-0", "summary": "a"}], "row 2 has no partner"),
        ([{"id": f"doc-{n}", "summary": "a"} for n in (0, 2, 1)], "Row 2 of"),
        ([{"prediction": "a"}] * 3, "no column 'summary'"),
    ],
)
def test_the_first_mismatch_is_named(attaware, table, tmp_path, rows, message):
    (tmp_path / "out.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = attaware("evaluate", table(3), tmp_path / "out.jsonl")
    assert (result.status, message in result.err) == (1, True)


def test_bad_rows_are_left_out_and_missing_summaries_score_zero(attaware, tmp_path):
    (tmp_path / "data.csv").write_text("text,summary\nOne.,One.\nTwo.,\nThree.,Three.\n")
    (tmp_path / "out.txt").write_text("One.\nTwo.\n\n")
    result = attaware("evaluate", tmp_path / "data.csv", tmp_path / "out.txt", "--json")
    [scores] = json.loads(result.out)["systems"].values()
    assert (result.status, scores["rouge1"]["values"]) == (3, [100, 0])
    assert "line 3: The reference is empty" in result.err
    assert "no summary in 1 rows" in result.err
