import json

import pytest

from attaware_jax.runs.file_run import FileRun
from tests import warned

TEXT = "A baker sold the mill at dawn.  Two divers found a bell. The school won a prize in June."
pytestmark = [warned.of_the_cap, warned.of("Nothing in the document")]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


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


@pytest.mark.parametrize(("flags", "safeguards"), [([], None), (["--safeguards"], ())])
def test_a_run_resumes_with_the_safeguards_that_it_began_with(
    summarize, summarizer, rows, tmp_path, monkeypatch, flags, safeguards
):
    output = tmp_path / "out.jsonl"
    with monkeypatch.context() as patch:
        patch.setattr(FileRun, "_results", interrupted)
        assert summarize(rows, "-o", output, *flags).status == 130
    assert "another run" in summarize(rows, "-o", output, "--safeguards", "names").err
    assert summarize(rows, "-o", output).status == 0
    row = read(output)[0]
    assert row["summary"] == summarizer.summarize(TEXT, safeguards=safeguards).text
    assert ("unsupported" in row) == (safeguards is None)


def interrupted(*_):
    raise KeyboardInterrupt
