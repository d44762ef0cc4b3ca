from contextlib import chdir

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.program.fuzz import CHECKS, SEEDS

SCRAPS = st.sampled_from([b"", b";", b"\n", b"\r", b",", b'"', b" TO ", b" OFF", b"(", b"-1", b"1e999", b"\xff", b"\0"])


@pytest.mark.parametrize("target", CHECKS)
@given(data=st.data())
def test_damaged_input_gets_a_message_and_never_a_traceback(tmp_path, target, data):
    content = data.draw(st.sampled_from(SEEDS[target]))
    for at, length, scrap in data.draw(
        st.lists(st.tuples(st.integers(0, len(content)), st.integers(0, 6), SCRAPS), max_size=3)
    ):
        content = content[:at] + scrap + content[at + length :]
    with chdir(tmp_path):
        CHECKS[target](content)
