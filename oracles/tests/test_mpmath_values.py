import re
from pathlib import Path

import mpmath_values


def without_last_digits(table):
    """Versions of mpmath round a tie at the 42nd digit differently."""
    return re.sub(r"([1-9][\d.]{40,})\d", r"\1", table)


def test_the_stored_table_is_what_mpmath_gives():
    stored = Path(__file__).with_name("mpmath_values.txt").read_text()
    assert without_last_digits(stored) == without_last_digits(mpmath_values.table())
