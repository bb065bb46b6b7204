import pytest

from bot.services.operating.version_advice import version_advice
from models.manifest import EARLIER_NAME
from tests.helpers.judging import serve, ship_a_judgement
from tests.helpers.sites import SITE, question


@pytest.fixture(autouse=True)
def _stored(load, monkeypatch, tmp_path):
    load([question(1)])
    ship_a_judgement(monkeypatch, tmp_path)


@pytest.mark.parametrize("manifest", [{}, {"encoder": "another"}])
def test_a_version_without_a_judgement_is_told_how_to_move_on(app, manifest):
    serve(app, None, **manifest)
    advice = version_advice(app, SITE)
    assert "has no judgement" in advice
    assert "--use shipped" in advice
    assert ("embed" in advice) == ("encoder" in manifest)


def test_a_site_with_a_judgement_hears_only_of_a_newer_shipped_version(app, bot):
    assert version_advice(app, SITE) is None
    status = bot("status", flagging={"agreement": 0.8}).out
    assert "aiming at an agreement of 80%" in status
    shipped = app.models.manifest(SITE, None)
    for origin, is_told in ((shipped.name, False), (EARLIER_NAME, True)):
        serve(app, figures=shipped.figures | {"recalibration": {"origin": origin}})
        assert bool(version_advice(app, SITE)) == is_told
