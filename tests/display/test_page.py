import gc
import os
import pickle
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from attaware_jax import AttawareError, Explanation, Model, Sentence, Source, Summarizer, plots
from attaware_jax.display.steps_view import Choice
from attaware_jax.text.grounding import unsupported
from tests.random_bart import EOS

TEXT = 'Ann wrote <script>document.title="x"</script> & <img src=x onerror=alert(1)>. Bo left.'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def summary(summarizer):
    return summarizer.summarize(TEXT)


@pytest.fixture(scope="module")
def pointed(summary):
    """Two summary words, which attend to <s> and then to "Ann" and to "Bo"."""
    attention = np.eye(len(TEXT) + 2)
    steps = [
        Choice(text, -1, 1, 0.9 * attention[0] + 0.1 * attention[1 + TEXT.index(word)])
        for text, word in ((" <b>One", "Ann"), (" two", "Bo"))
    ]
    spent = summary.budget + attention[1 + TEXT.index("wrote")]
    hostile = replace(summary, spent=spent, text="<script>1</script>", warnings=("<img src=x>",))
    return Explanation(hostile, hostile, steps)


@pytest.fixture(scope="module")
def cited(summary):
    """A document too long for its box. The second sentence is weak, and cites its last line."""
    document = TEXT + "\nFog." * 200 + "\nThe end."
    spans = summary.source_spans.copy()
    spans[-2] = len(document) - 1, len(document)
    first, last = (
        Source(document.index(text), document.index(text) + len(text), 1, text)
        for text in (TEXT[:-9], "The end.")
    )
    sentences = (
        Sentence("Ann <b>wrote.", 0.9, (first,)),
        Sentence("Then Cy left.", 0.1, (last, first), reason="<img src=x>"),
    )
    changes = {"document": document, "source_spans": spans, "text": "Ann <b>wrote. Then Cy left."}
    changes["unsupported"] = unsupported(changes["text"], document)
    return Explanation(replace(summary, **changes), _sentences=sentences)


def test_users_text_stays_text(pointed, cited):
    for page in map(Parsed, (pointed.html, Explanation(pointed.summary).html, cited.html)):
        assert page.tags.isdisjoint({"script", "img", "b", "link"})
        assert TEXT in page.text


def test_each_step_equals_numpys(summarizer, summary, numpy_bart):
    steps = summarizer.explain(summary)._steps
    logits, attention = numpy_bart.decode(summary.source_tokens, [EOS, *summary.tokens[:-1]])
    t = np.arange(1, len(logits) + 1)
    log_p = logits[t - 1, summary.tokens] - np.log(np.exp(logits).sum(axis=1))
    within = np.minimum(attention.cumsum(axis=0), summary.budget).sum(axis=1) / t
    texts, *found, _ = zip(*steps, strict=True)
    assert "".join(texts).strip() == summary.text
    for values, expected in zip(found, (log_p, within, attention), strict=True):
        np.testing.assert_allclose(values, expected, atol=1e-4)


def test_the_steps_of_a_steered_summary_add_up_to_what_it_spent(summarizer):
    explanation = summarizer.explain(TEXT, avoid="Bo")
    total = np.sum([step.attention for step in explanation._steps], axis=0)
    np.testing.assert_allclose(total, explanation.summary.spent, atol=1e-4)


def test_explaining_a_document_encodes_it_once(summarizer, monkeypatch):
    encode, calls = Model.encoder_states, []
    monkeypatch.setattr(Model, "encoder_states", lambda *given: calls.append(1) or encode(*given))
    summarizer.explain(TEXT)
    assert len(calls) == 1


def test_sinks_do_not_wash_the_shading_out(summary):
    spent = np.full(len(TEXT) + 2, 0.01)
    spent[[0, -2, -1]] = 50
    shades = re.findall(r"--spent:([\d.]+)", Explanation(replace(summary, spent=spent)).html)
    assert max(map(float, shades)) == 1


def test_function_words_and_stops_within_a_word_are_not_shaded(summarizer):
    text = "See the rule 4.2 now."
    spent = np.full(len(text) + 2, 0.1)
    spent[[1 + text.index("the"), 1 + text.index(".")]] = 50
    html = Explanation(replace(summarizer.summarize(text), spent=spent)).html
    shaded = {word: value for value, word in re.findall(r"spent ([\d.]+),[^>]*>([^<]+)<", html)}
    assert shaded == {"See": "0.30", "rule": "0.40", "4.2": "0.20", "now": "0.30"}


def test_a_summary_displays_itself_and_outlives_its_summarizer(model, summary):
    steps = "<table"
    assert steps in summary._repr_html_()
    assert "Beam search" not in summary._repr_html_()
    orphan = Summarizer.from_pretrained(model).summarize(TEXT, method="beam")
    gc.collect()
    for each in (orphan, pickle.loads(pickle.dumps(summary))):
        assert steps not in each._repr_html_()
        assert TEXT in Parsed(each._repr_html_()).text


def test_another_models_summary_is_refused(other_model, summary):
    with pytest.raises(AttawareError, match="Another model"):
        Summarizer.from_pretrained(other_model).explain(summary)


def test_the_plots_show_their_numbers():
    shifted, naive, _ = plots.length_rewards(60).lines
    peaks = [line.get_xdata()[np.argmax(line.get_ydata())] for line in (shifted, naive)]
    assert peaks == pytest.approx([60, 60 * 2**0.5], abs=1)
    words = [plots.first_departure(text, "a b") for text in ("x b", "a", "a b", "a x")]
    assert words == [1, 2, None, 2]
    assert [bar.get_height() for bar in plots.departures(words).patches] == [25, 50]
    assert plots.budgets({"own": [1, 2]}).get_legend().texts[0].get_text() == "own: 3 tokens"
    line = plots.curves({"a": {2: (5, 4, 6), 1: (3, 2, 4)}}, "K").lines[0]
    assert line.get_ydata().tolist() == [3, 5]


@pytest.mark.browser
@pytest.mark.parametrize(("theme", "ink"), [("light", "0, 0, 0"), ("dark", "255, 255, 255")])
def test_in_chromium(pointed, cited, tmp_path, theme, ink):
    from playwright.sync_api import expect, sync_playwright

    pointed.save(tmp_path / "page.html")
    lit = """[...document.querySelectorAll('.source span')]
        .filter(e => !getComputedStyle(e).backgroundColor.endsWith(', 0)'))
        .map(e => e.textContent)"""
    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=chromium).new_page(color_scheme=theme)
        page.goto((tmp_path / "page.html").as_uri())
        assert page.title() == page.inner_text("h1")
        assert page.title().startswith("Summary of “Ann wrote <script>")
        assert not page.is_visible(".source")
        page.click("summary")
        page.mouse.move(0, 0)
        assert page.inner_text(".source") == TEXT
        assert page.evaluate("getComputedStyle(document.body).color") == f"rgb({ink})"
        assert {"Ann", "wrote", "Bo"} <= set(page.evaluate(lit))
        page.keyboard.press("Tab")
        assert page.evaluate(lit) == ["Ann"]
        page.hover(".w1")
        assert page.evaluate(lit) == ["Bo"]
        page.mouse.move(0, 0)
        page.focus("[value=budget]")
        page.keyboard.press("ArrowLeft")
        assert page.is_checked("[value=overspent]")
        assert page.evaluate(lit) == ["wrote"]

        cited.save(tmp_path / "cited.html")
        page.goto((tmp_path / "cited.html").as_uri())
        assert page.locator("sup").all_inner_texts() == ["1", "2,1"]
        assert (page.inner_text(".weak"), page.inner_text("mark")) == ("Then Cy left.", "Cy")
        assert page.locator("li").all_inner_texts() == [TEXT[:-9], "The end."]
        page.set_viewport_size({"width": 360, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.click(".weak + sup a")
        assert page.inner_text(":target") == "The end."
        expect(page.locator(":target")).to_be_in_viewport()
