import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucta.data.words import decimal_mark, match_labels, number


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\u00a0234,5", ",", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1’234.5", ".", 1234.5),
        ("−3", ".", -3),
        ("7.1%", ".", 0.071),
        ("$1,200", ".", 1200),
        ("12,50 €", ",", 12.5),
        ("３．５", ".", 3.5),
        ("1,5", ".", None),
        ("1.5", ",", None),
        ("1_000", ".", None),
        ("inf", ".", None),
        ("5 kg", ".", None),
    ],
)
def test_numbers_are_read_as_spreadsheets_show_them(text, decimal, value):
    assert number(text, decimal) == value


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_float_reads_back_with_either_mark(value):
    assert number(repr(value)) == number(repr(value).replace(".", ","), ",") == value


def test_only_numbers_that_need_a_mark_tell_it():
    assert decimal_mark(["1,234", "7", "a,b"]) is None
    assert decimal_mark(["1,234", "2,5"]) == ","
    assert decimal_mark(["1,234", "1,234,567"]) == "."


def test_a_label_matches_by_spelling_before_meaning():
    assert match_labels(["01", "1", "YES", 2.0, "other"], ["01", "1", "2", "yes"]) == [0, 1, 3, 2, None]
    assert match_labels(["aa", "Aa", "ab"], ["AA", "Aa", "AB"]) == [None, 1, 2]
    assert match_labels(["TRUE", 0], [False, True]) == [1, 0]
