from hypothesis import given
from hypothesis import strategies as st

from signserve.recognition.numbers import number_forms, number_text


@given(st.integers(0, 99))
def test_every_way_to_sign_a_number_is_read_as_it(number):
    assert {number_text(form) for form in number_forms(str(number))} == {str(number)}


def test_a_time_is_signed_digit_by_digit_or_in_pairs():
    assert {("1", "0", "3", "0"), ("10", "3", "0")} <= set(number_forms("1030"))
    assert number_forms("55512") == [tuple("55512")]
