import csv
import json

import pytest

from attaware_jax.runs.citing import Citing
from tests.texts import PAIRS


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_pairs_get_the_apis_citations_and_a_bad_row_stops_nothing(
    attaware, model, summarizer, tmp_path
):
    document, path, output = PAIRS[0][0], tmp_path / "pairs.jsonl", tmp_path / "cited.jsonl"
    summaries = ["It rang in Kent. Nobody came.", "", ["It rang", "nobody came"]]
    path.write_text("\n".join(json.dumps({"text": document, "summary": s}) for s in summaries))
    assert (
        attaware("cite", path, "-o", output, "--model", model, "--precision", "float32").status == 3
    )
    first, bad, listed = read(output)
    for written, sentence in zip(
        first["sentences"], summarizer.cite(document, summaries[0]), strict=True
    ):
        assert written["support"] == pytest.approx(sentence.support, abs=1e-3)
        cited = [document[each["start"] : each["end"]] for each in written["sources"]]
        assert cited == [each["text"] for each in written["sources"]]
        assert cited == [each.text for each in sentence.sources]
    assert (first["unsupported"], first["warnings"][0]) == (["Kent"], "Not in the source: Kent.")
    assert "line 2" in bad["error"]
    assert [each["text"] for each in listed["sentences"]] == summaries[2]


def test_citing_resumes_only_as_it_began(attaware, model, table, tmp_path, monkeypatch):
    command = "cite", table(3), "--model", model, "-o"
    assert attaware(*command, tmp_path / "whole.csv").status == 0
    cited, seen = Citing._cited, []

    def interrupted(*given):
        seen.append(given[1])
        if len(seen) == 2:
            raise KeyboardInterrupt
        return cited(*given)

    monkeypatch.setattr(Citing, "_cited", interrupted)
    assert attaware(*command, tmp_path / "broken.csv").status == 130
    assert "another run" in attaware(*command, tmp_path / "broken.csv", "--min-share", 0).err
    assert attaware(*command, tmp_path / "broken.csv").status == 0
    assert seen == [PAIRS[number][0] for number in (0, 1, 1, 2)]
    assert (tmp_path / "broken.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_summarize_puts_citations_in_each_row(summarize, table, tmp_path):
    assert summarize(table(2), "--cite", "-o", tmp_path / "out.csv").status == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        for row, (document, _) in zip(csv.DictReader(file), PAIRS[:2], strict=True):
            [sentence, *_] = json.loads(row["sentences"])
            assert row["summary"].startswith(sentence["text"])
            assert sentence["sources"][0]["text"] in document
    (tmp_path / "one.txt").write_text(PAIRS[0][0])
    assert json.loads(summarize(tmp_path / "one.txt", "--cite").out)["sentences"]
    assert "no room for citations" in summarize(table(2), "--cite", "-o", tmp_path / "o.txt").err
