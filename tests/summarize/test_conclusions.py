import pytest

from attaware_jax.steering import conclusion
from attaware_jax.text.conclusions import conclusion_in
from tests import warned

pytestmark = [warned.of("")]
BODY = ["The pier is old."] * 16


@pytest.mark.parametrize(
    ("ending", "found"),
    [
        (["We therefore recommend a new one.", "It costs less.", "Thanks."], [0, 1]),
        (["7. Conclusions.", "It must go.", "Soon.", "Thanks."], [1, 2]),
        (["Conclusion.", "We looked hard.", "In summary, it must go."], [2]),
        (["It is rotten.", "The council should replace it."], [1]),
        (["'We recommend a new one,' she said."], []),
        (["We recommend a new one.", *BODY], []),
    ],
)
def test_where_a_conclusion_stands(ending, found):
    assert [number - len(BODY) for number in conclusion_in(BODY + ending)] == found


def test_a_long_report_opens_with_its_conclusion_unless_asked_otherwise(summarizer, monkeypatch):
    monkeypatch.setattr(conclusion, "REPORT", 20)
    body = " ".join(f"Pier {number} is old." for number in range(60))
    report, words = f"{body} We advise: no.", "We advise: no."
    assert summarizer.summarize(report).text.startswith(words)
    for options in ({"ban": "advise"}, {"avoid": "advise"}, {"length": 12}, {"windows": False}):
        assert not summarizer.summarize(report, **options).text.startswith(words)
