"""A second judge of invention, as the names check helps to choose the summaries. Needs torch."""

from collections.abc import Callable
from functools import cache, lru_cache

from attaware_jax.text.sentences import sentence_spans, split_sentences
from attaware_jax.text.words import WORD, stem

Judge = Callable[[str, str], float]

MODEL = "facebook/bart-large-mnli"
_PREMISES, _LONGEST = 3, 256


def premise_for(sentence: str, document: str) -> str:
    """In turn, the document's sentences that have most of the words which are not yet found."""
    parts = [document[start:end] for start, end in sentence_spans(document)]
    words = [set(map(stem, WORD.findall(part))) for part in parts]
    wanted, chosen = set(map(stem, WORD.findall(sentence))), set[int]()
    for _ in range(_PREMISES):
        best = max(range(len(parts)), key=lambda i: len(wanted & words[i]))
        chosen.add(best)
        wanted -= words[best]
    return " ".join(parts[i] for i in sorted(chosen))


def each_entailed(judge: Judge, summary: str, document: str) -> list[float]:
    return [judge(premise_for(each, document), each) for each in split_sentences(summary)]


@cache
def mnli() -> Judge:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, dtype=torch.float32)

    @lru_cache(maxsize=4096)
    @torch.inference_mode()
    def judge(premise: str, sentence: str) -> float:
        pair = tokenizer(
            premise, sentence, truncation=True, max_length=_LONGEST, return_tensors="pt"
        )
        probabilities = model(**pair).logits[0].softmax(0)
        return float(probabilities[model.config.label2id["entailment"]])

    return judge
