import json

import pytest

from tests import warned

TEXT = "A baker sold the mill at dawn.  Two divers found a bell. The school won a prize in June."
pytestmark = [warned.of_the_cap, warned.of("Nothing in the document")]


@pytest.fixture
def rows(tmp_path):
    topics = ["school", "volcanoes", ""]
    path = tmp_path / "in.jsonl"
    path.write_text("\n".join(json.dumps({"text": TEXT, "topic": each}) for each in topics))
    return path


def test_a_column_of_questions(summarize, summarizer, rows):
    done = summarize(rows, "--about-column", "topic")
    written = [json.loads(line) for line in done.out.splitlines()]
    expected = summarizer.summarize([TEXT] * 3, about=["school", "volcanoes", None])
    assert [row["summary"] for row in written] == [each.text for each in expected]
    assert "Nothing in the document" in written[1]["warnings"][0]


def test_bullets(summarize, tmp_path):
    (path := tmp_path / "one.txt").write_text(TEXT)
    done = summarize(path, "--bullets", "--start-with", "It rang. We go. Up")
    assert done.out.startswith("- It rang.\n- We go.\n- Up")
