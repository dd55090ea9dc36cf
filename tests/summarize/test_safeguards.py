import json
import textwrap
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import AttawareError, AttawareWarning, Hypothesis, Summarizer, rows
from attaware_jax.ranking import Context
from attaware_jax.search import ForcePrefix
from attaware_jax.steering.repair import repair, without_names
from attaware_jax.steering.wishes import steer
from attaware_jax.summarize import decoding
from attaware_jax.summarize.preparing import System
from attaware_jax.text.sentences import split_sentences
from tests import warned

CASES = Path(__file__).parent / "cases"
TEXT = "A baker sold the mill at dawn. Two divers found a bell. The school won a prize in June."
WRAPPED = "  " + textwrap.fill(TEXT, 44).replace("\n", " \r\n") + "\n"
pytestmark = [warned.of_the_cap, warned.of("were cut")]


def case(name):
    text = (CASES / name).read_text(encoding="utf-8")
    return text if name[-1] != "l" else [json.loads(line)["text"] for line in text.splitlines()]


class TestSpacing:
    def test_wrapped_text_gives_the_same_summary_and_spans_in_itself(self, summarizer):
        plain, wrapped = summarizer.summarize([TEXT, WRAPPED])
        assert wrapped.tokens == plain.tokens
        read = "".join(WRAPPED[start:end] for start, end in wrapped.source_spans)
        assert "".join(read.split()) == "".join(TEXT.split())

    def test_in_a_long_document_too(self, terse):
        plain, wrapped = terse.summarize([f"{TEXT} " * 3, WRAPPED * 3], windows=True)
        assert wrapped.tokens == plain.tokens

    def test_each_system_reads_an_encoded_document_its_own_way(self, summarizer, monkeypatch):
        systems = {"beam": {"method": "beam"}, "ours": {}, "paper": {"preset": "paper"}}
        alone = {name: summarizer.summarize(WRAPPED, **each) for name, each in systems.items()}
        encoded = summarizer.encode(WRAPPED)
        found = summarizer.compare(encoded, systems)
        assert [each.tokens for each in found.values()] == [each.tokens for each in alone.values()]
        sizes = [len(each.source_tokens) - 2 for each in found.values()]
        assert sizes == [len(WRAPPED), len(TEXT), len(WRAPPED)]
        replayed = summarizer.trace(encoded, found["ours"]).attention.sum(axis=0)
        np.testing.assert_allclose(replayed, found["ours"].spent, atol=1e-4)

    @pytest.mark.parametrize("text", [WRAPPED, WRAPPED * 3], ids=["whole", "cut"])
    def test_a_budget_goes_with_the_plain_calls_tokens(self, summarizer, text):
        made = summarizer.summarize(text)
        budget = [5 if text[start:end] == "." else 0.01 for start, end in made.source_spans]
        for found in (
            summarizer.summarize(text, budget=budget),
            summarizer.summarize(summarizer.encode(text), budget=budget),
            summarizer.trace(text, "A bell.", budget=budget),
        ):
            assert found.source_tokens.tolist() == made.source_tokens.tolist()


def test_a_predicted_budget_never_outruns_its_source(loaded):
    generous = Summarizer(*loaded, lambda model, source: 3.0 * source.mask)
    assert generous.summarize("Fog fell.").budget.sum() <= 11.001
    assert generous.summarize("Fog fell.", preset="paper").budget.sum() == 33


SKIPS, KEEPS = "Two divers found a bell.", "A baker sold the mill. Two divers found a bell."


def written(*texts):
    return [Hypothesis(each, 0, False, tuple(each.encode()), np.zeros(1)) for each in texts]


@pytest.mark.parametrize(
    ("texts", "options", "banned", "opening"),
    [
        ([SKIPS, KEEPS], {}, None, None),
        ([SKIPS, "In Ohio."], {}, ("Ohio",), "A baker sold the"),
        ([SKIPS], {}, (), "A baker sold the"),
        ([SKIPS], {"ban": "baker"}, None, None),
        ([SKIPS], {"avoid": "Sam"}, None, None),
        ([SKIPS], {"preset": "paper"}, None, None),
        (["In Ohio.", "In Utah, 9 dived."], {}, ("9", "Ohio", "Utah"), ""),
        (["In Ohio.", "Divers sang."], {}, None, None),
        (["In Ohio."], {"start_with": "In Ohio"}, None, None),
        (["In Ohio."], {"method": "beam"}, None, None),
    ],
)
def test_a_repair_is_due_when_no_hypothesis_is_sound(summarizer, texts, options, banned, opening):
    [row] = rows([f"Hi Sam. {TEXT}"])
    request = steer(System(summarizer, options, {}).request(row, {}), options)
    again = repair(request, written(*texts), Context(request.text, request.source.spans))
    assert (again and again.banned) == banned
    forced = (
        [c.tokens[c.tokens >= 0] for c in again.constraints if type(c) is ForcePrefix]
        if again
        else None
    )
    assert (again and "".join(map(summarizer.tokenizer.decode, forced))) == opening


@pytest.mark.parametrize(("second", "winner"), [("Divers dived.", 1), ("In Utah, 9 dived.", 0)])
@warned.of("Not in the source")
def test_one_repair_adds_to_the_same_list(summarizer, monkeypatch, second, winner):
    texts = iter(["In Ohio.", second])
    monkeypatch.setattr(decoding, "hypotheses_of", lambda *_: written(next(texts)))
    found = [each.text for each in summarizer.summarize(TEXT).hypotheses]
    assert found == ["In Ohio.", second][:: -1 if winner else 1]


def test_a_length_stops_short_of_what_the_source_cannot_fill(terse):
    with pytest.warns(AttawareWarning, match="is 11 and not 30, as the document bears no more"):
        terse.summarize("Fog fell.", length=30)


def test_an_unsupported_name_always_gets_a_warning(summarizer):
    with pytest.warns(AttawareWarning, match="Not in the source: Ohio"):
        summarizer.summarize(TEXT, method="beam", start_with="In Ohio, a")


@pytest.mark.parametrize("text", ["-----", "* * *\n===", "🙂"])
def test_a_text_with_no_words_is_refused(summarizer, text):
    with pytest.raises(AttawareError, match=r"Document 1.*no letter or digit"):
        summarizer.summarize([TEXT, text])


def test_another_script_gets_a_warning_and_foreign_names_do_not(summarizer):
    names, _, chinese = case("unknown-characters.jsonl")
    with pytest.warns(AttawareWarning, match="not in the model's script"):
        summarizer.summarize(chinese[:30])
    assert not any("script" in each for each in summarizer.summarize(names[:90]).warnings)


@pytest.fixture(scope="module")
def real():
    return Summarizer.from_pretrained("facebook/bart-large-cnn", precision="float32")


@pytest.mark.real_weights
@warned.of("")
class TestRealWeights:
    def test_a_short_source_gains_no_fact(self, real):
        for summary in real.summarize(case("short.jsonl")):
            own = set(summary.text.lower().replace(".", "").split())
            assert own <= set(summary.document.lower().replace(".", "").split())

    def test_the_lead_is_kept(self, real):
        library = (
            "The library trustees agreed on Friday to close the Mill Lane branch. It opened in "
            "1962 and lends 400 books a week. Staff will move to the central library. "
            "A petition has 900 signatures."
        )
        harbour, library = real.summarize([case("lead-lost.txt"), library])
        assert ("dredge" in harbour.text, "close" in library.text) == (True, True)

    def test_repeated_codes_are_spelt_right(self, real):
        summary = real.summarize(case("repeated-names.jsonl")[0], length=70)
        assert summary.text.count("KX-2041") >= 2
        assert summary.text.lower().count("kx") == summary.text.count("KX-2041")
        assert len(set(sentences := split_sentences(summary.text))) == len(sentences)

    def test_lengths_in_words_and_sentences(self, real):
        systems = {"words": {"length": 100, "length_unit": "words"}}
        systems["sentences"] = {"length": 2, "length_unit": "sentences"}
        words, sentences = real.compare(case("terms.txt"), systems).values()
        assert (words.unsupported, sentences.length_reached) == ((), 2)
        assert words.length_reached == pytest.approx(100, rel=0.2)

    def test_a_question_is_answered_in_the_documents_words_or_others(self, real):
        questions = ["How does it renew?", "Can they raise prices?", "Which dog won the football?"]
        renewal, fees, none = real.summarize([case("terms.txt")] * 3, about=questions)
        assert ("45 days" in renewal.text, "fees" in fees.text.lower(), none.text) == (
            True,
            True,
            "",
        )

    def test_every_topic_is_spoken_of(self, real):
        article = Path(__file__).parents[2] / "examples" / "article.txt"
        text = real.summarize(article, about="fishermen and turbines").text.lower()
        assert ("fishermen" in text, "turbines" in text) == (True, True)

    def test_a_columnist_is_not_invented(self, real):
        column = (
            "(CNN)It should surprise no one that the ferry plan has collapsed. For years, leaders "
            "in Washington have deluded themselves that subsidies are a strategy. They are not. I "
            "have argued before that Congress must choose between ports and roads, and I believe "
            "it more than ever. The President should say so, and Republicans should listen."
        )
        assert real.summarize(column).unsupported == ()


def test_a_repair_can_open_only_the_names_that_were_read(summarizer):
    [row] = rows(["Zoe sold 3 quinces."])
    again = without_names(System(summarizer, {}, {}).request(row, {}), ["Kim"])
    tokens = summarizer.tokenizer.words("ZQ3kKX7", 9).tokens
    assert again.constraints[0].is_banned[0, tokens].tolist() == [False] * 4 + [True] * 3
