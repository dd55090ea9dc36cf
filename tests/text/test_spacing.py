import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from attaware_jax.text.spacing import collapsed, only, restored


@given(st.text("ab. \n\r\t\xa0", max_size=30))
def test_each_character_finds_its_way_back(text):
    short = collapsed(text)
    assert short == " ".join(text.split())
    spans = np.array([(0, 0), *((i, i + 1) for i in range(len(short)))])
    special, *back = restored(spans, text).tolist()
    assert special == [0, 0]
    letters = [i for i, character in enumerate(text) if not character.isspace()]
    assert [start for start, end in back if text[start:end].strip()] == letters
    assert all(end == start + 1 for start, end in back)


def test_a_token_that_opens_with_a_space_covers_nothing_that_was_left_out():
    text = only("Fog. Rain. Sun.", [(0, 4), (11, 15)])
    assert collapsed(text) == "Fog. Sun."
    assert restored(np.array([[4, 8]]), text).tolist() == [[10, 14]]
