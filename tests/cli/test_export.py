import csv

from tests.helpers.sites import SITE, question
from tests.helpers.visitor import store_match

FORMULA = '=HYPERLINK("https://example.org")'


def test_no_csv_cell_can_run_as_a_formula(bot, database, load):
    typed = {"title": FORMULA, "body": FORMULA, "author": FORMULA, "tags": (FORMULA,)}
    load([question(1, 9, **typed)])
    store_match(database, question(2, **typed), targets=(1,))
    assert bot("verdict", "--site", SITE, 2, 1, "wrong", "--by", FORMULA).code == 0
    _, row = csv.reader(bot("export", "--site", SITE, "--format", "csv").out.splitlines())
    assert "wrong" in row
    assert not [cell for cell in row if cell.startswith(("=", "+", "-", "@", "\t", "\r"))]
    # The one cell that a user words is the site's name.
    assert "not a site" in bot("export", "--site", "=1+1").err
