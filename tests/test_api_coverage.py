"""How much of Paddle's API exists, and that the docs say so."""

import pytest

from tools import api_coverage


@pytest.mark.parametrize("row", api_coverage.coverage(), ids=lambda row: row.namespace)
def test_every_common_name_and_nine_in_ten_of_all_exist(row):
    assert set(row.starred) & set(row.absent) == set()
    assert row.present >= 0.9 * len(row.counted)


def test_the_page_is_fresh():
    assert api_coverage.tables() in api_coverage.PAGE.read_text(encoding="utf-8"), "make stubs"
