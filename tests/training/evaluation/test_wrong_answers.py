from signserve_training.data.dataset import Clip
from signserve_training.evaluation.signs import Outcome
from signserve_training.evaluation.wrong_answers import wrong_answers


def outcome(name, signer, gloss, guess):
    return Outcome(Clip(name, gloss, None, signer), guess, 0.9, gloss == guess, True, False, 1)


def test_one_persons_takes_of_a_word_count_as_one_clip():
    takes = [outcome(str(n), "a", "my", guess) for n, guess in enumerate(["please", "please", "sorry", "my"])]
    others = [outcome("x", "b", "my", "please"), outcome("y", None, "no", "hello"), outcome("z", None, "no", "hello")]
    assert list(wrong_answers(takes + others).items()) == [("hello", 2), ("please", 1.5), ("sorry", 0.25)]
