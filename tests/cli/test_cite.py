import csv
import json
import re

import pytest

from attaware_jax.runs.citing import Citing
from tests import warned
from tests.texts import PAIRS

pytestmark = [warned.of("weak support"), warned.of("Not in the source")]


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


@pytest.mark.parametrize("output", ["-", "out.csv", "out.jsonl"])
def test_one_page_has_all_rows_with_the_weakest_first(attaware, model, tmp_path, output):
    rows = {"sound": "The ferry is late.", "<b>false": "The ferry is 9 <i>.", "bad": ""}
    path, page = tmp_path / "pairs.jsonl", tmp_path / "page.html"
    lines = ({"id": k, "text": "The ferry is late.", "summary": v} for k, v in rows.items())
    path.write_text("\n".join(map(json.dumps, lines)))
    output = output if output == "-" else tmp_path / output
    command = "cite", path, "--model", model, "--verifier", "none", "-o", output, "--page"
    assert attaware(*command, page).status == 3
    html = page.read_text()
    assert re.findall("<h3>(.*?)</h3>", html) == ["bad", "&lt;b&gt;false", "sound"]
    assert ("<mark>9</mark> &lt;i&gt;" in html, 'title="overlap 100%"' in html) == (True, True)
    (tmp_path / "notes").write_text("Mine.")
    assert "holds something else" in attaware(*command, tmp_path / "notes").err


def test_a_reference_is_not_checked_in_place_of_a_prediction(attaware, model, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("text,reference,prediction\nIt is late.,It is late.,It sank in Paris.\n")
    assert "'reference' or 'prediction'" in attaware("cite", path, "--model", model).err
    found = attaware("cite", path, "--model", model, "--reference-column", "prediction")
    assert json.loads(found.out)["unsupported"] == ["Paris"]


def test_a_lists_numbers_are_no_claims(attaware, model, tmp_path):
    row = {"text": "It is late. It is full.", "summary": "1. It is late.\n2. It is full."}
    (tmp_path / "list.jsonl").write_text(json.dumps(row))
    assert (
        json.loads(attaware("cite", tmp_path / "list.jsonl", "--model", model).out)["warnings"]
        == []
    )
