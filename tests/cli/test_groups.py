import json

from attaware_jax import Collection
from tests import warned
from tests.data import samples

ROWS = [
    {"id": "a", "text": "The mill was sold.", "event": "mill"},
    {"id": "b", "text": "A bell was found.", "event": "bell"},
    {"id": "c", "text": "It opens in June.", "event": "mill"},
    {"id": "d", "text": " ", "event": "mill"},
]


def written(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_a_summary_for_each_group_and_a_row_for_each_fault(summarize, tmp_path):
    result = summarize(written(tmp_path / "in.jsonl", ROWS), "--group-column", "event", "--cite")
    rows = list(map(json.loads, result.out.splitlines()))
    assert (result.status, [row["id"] for row in rows]) == (3, ["mill", "bell", "d"])
    texts = {row["id"]: row["text"] for row in ROWS}
    for row, names in zip(rows, ["ac", "b"], strict=False):
        source = row["sentences"][0]["sources"][0]
        assert source["name"] == names[source["part"]]
        assert texts[source["name"]][source["start"] : source["end"]] == source["text"]


@warned.of("")
def test_together_gives_plain_text(summarize, summarizer, tmp_path):
    together = summarize(written(tmp_path / "in.jsonl", ROWS[:2]), "--together")
    both = summarizer.summarize(Collection([row["text"] for row in ROWS[:2]]))
    assert (together.status, together.out.strip()) == (0, both.text)


def test_sources_count_in_the_files_own_text_or_in_the_rows(summarize, tmp_path):
    (folder := tmp_path / "in").mkdir()
    samples.word(folder / "a.docx")
    (folder / "b.txt").write_bytes(saved := b"\r\nFerry is late.  \r\n\r\nTea is free.\r\n")
    rows = list(map(json.loads, summarize(folder, "--cite").out.splitlines()))
    assert rows[1]["document"] == saved.decode()
    for row in rows:
        source = row["sentences"][0]["sources"][0]
        assert row["document"][source["start"] : source["end"]] == source["text"]
