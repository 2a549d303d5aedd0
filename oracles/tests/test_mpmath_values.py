from pathlib import Path

import mpmath_values


def test_the_stored_table_is_what_mpmath_gives():
    assert Path(__file__).with_name("mpmath_values.txt").read_text() == mpmath_values.table()
