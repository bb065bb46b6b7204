"""Who may enter, and what a request must carry."""

from contextlib import closing
from http.client import HTTPConnection

import pytest
import requests
from itsdangerous import URLSafeTimedSerializer

from bot.errors import UserError
from bot.sandbox import CURATOR, MODERATOR, NEWCOMER, Person, PlayedSite
from bot.web.app import create_app
from tests.helpers.sites import SITE, everything, question
from tests.helpers.visitor import Visitor, path_of, sign_in_settings, store_match

PUBLIC = ("static", "sign_in", "monitor", "userscript")


def addresses(app, method):
    """Every route that needs a reviewer, so that a new one can't be forgotten."""
    routes = create_app(app).url_map
    return [
        path_of(routes, rule, target=1)
        for rule in routes.iter_rules()
        if method in rule.methods and not rule.endpoint.startswith(PUBLIC)
    ]


FORM = {"verdict": "wrong", "url": "2", "question": "1", "rule": "blocked", "decision": "1"}


@pytest.mark.parametrize("who", ["a stranger", "unlisted", "signed out"])
def test_without_admission_nothing_is_read_or_changed(live, ask, serve, app_for, who):
    ask(10, title="A private matter")
    visitor, app = Visitor(serve(sign_in=sign_in_settings(live))), app_for()
    form = dict(FORM)
    if who == "unlisted":
        assert "may not review" in visitor.sign_in(CURATOR).alert
    if who == "signed out":
        page = visitor.sign_in(MODERATOR)
        form["csrf_token"], cookies = (
            page.all("//*[@name='csrf_token']/@value")[0],
            visitor.session.cookies.copy(),
        )
        visitor.press(page, "Sign out")
        visitor.session.cookies = cookies
    pages, forms = addresses(app, "GET"), addresses(app, "POST")
    before = everything(app.database)
    assert len(pages) > 8 < len(forms) + 1
    for address in pages:
        page = visitor.get(address)
        assert ("/sign-in" in page.url, "private" in page.text) == (True, False), address
    for address in forms:
        assert visitor.post(address, form).status == 403, address
    assert everything(app.database) == before


@pytest.mark.parametrize(
    ("rules", "admitted"),
    [
        ({}, [MODERATOR]),
        ({"reputation": 5000}, [MODERATOR, CURATOR]),
        ({"moderators": False, "accounts": [NEWCOMER.account_id, 1002]}, [NEWCOMER]),
    ],
)
def test_access_goes_by_status_reputation_or_account(live, originals, serve, rules, admitted):
    address = serve(sign_in=sign_in_settings(live, **rules))
    people = [MODERATOR, CURATOR, NEWCOMER]
    assert [one for one in people if Visitor(address).sign_in(one).status == 200] == admitted


def test_a_moderator_of_one_site_sees_nothing_of_another(live, ask, database, signed_in):
    ask(10)
    live.sandbox.sites["superuser"] = PlayedSite("superuser", [])
    store_match(database, question(20), (), site="superuser")
    person = Person(9, "other-moderator", 1, is_moderator=True, sites=("superuser",))
    live.sandbox.people.everyone.append(person)
    visitor = signed_in(person)
    assert (visitor.get("/").listed, visitor.get("/?tab=other").listed) == ([], [20])
    for address in (f"/review/{SITE}/10", f"/review?site={SITE}", f"/activity?site={SITE}"):
        assert visitor.get(address).status == 404


def test_a_sign_in_outlives_a_restart_but_not_a_change_of_rules(live, originals, serve, signed_in):
    visitor = signed_in(CURATOR)
    visitor.address = serve(sign_in=sign_in_settings(live, reputation=5000))
    assert "sign-in" not in visitor.get("/").url
    visitor.address = serve(sign_in=sign_in_settings(live, reputation=5001))
    assert "sign-in" in visitor.get("/").url


def test_no_token_is_stored_or_sent_to_the_browser(live, originals, signed_in, data):
    visitor = signed_in(CURATOR)
    (token,) = (t for t, grant in live.sandbox.people.grants.items() if grant.person == CURATOR)
    stored = b"".join(file.read_bytes() for file in data.iterdir() if file.is_file())
    assert CURATOR.name.encode() in stored
    assert token.encode() not in stored
    (cookie,) = visitor.session.cookies
    assert URLSafeTimedSerializer("").loads_unsafe(cookie.value)[1].keys() <= {"key", "csrf_token"}


def test_a_stored_site_that_has_closed_down_keeps_nobody_out(database, originals, signed_in):
    store_match(database, question(20), (), site="retired")
    assert "/sign-in" not in signed_in(MODERATOR).get("/").url


def test_a_sign_in_must_end_in_the_browser_that_began_it(live, originals, serve):
    address = serve(sign_in=sign_in_settings(live))
    began, other = Visitor(address), Visitor(address)
    approval = began.get("/sign-in/start")
    assert other.press(approval, MODERATOR.name).status == 400
    assert "did not approve" in began.press(approval, "Deny").alert
    wrong = Visitor(serve(sign_in=sign_in_settings(live, client_secret="mistyped")))
    assert "client_secret" in wrong.sign_in(MODERATOR).alert


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/activity?page=2", "/activity?page=2"), ("//127.0.0.1:1/", "/"), ("/%5C127.0.0.1:1", "/")],
)
def test_signing_in_leads_back_only_to_these_pages(live, originals, serve, wanted, reached):
    visitor = Visitor(serve(sign_in=sign_in_settings(live)))
    page = visitor.press(visitor.get(f"/sign-in/start?next={wanted}"), MODERATOR.name)
    assert page.url == visitor.address + reached


def test_a_form_from_elsewhere_changes_nothing(ask, operator, app_for):
    ask(10)
    app = app_for()
    elsewhere = (
        Visitor(operator.address).get("/canonicals").all("//*[@name='csrf_token']/@value")[0]
    )
    operator.get("/canonicals")
    before = everything(app.database)
    for address in addresses(app, "POST"):
        for token in ("", elsewhere):
            assert operator.post(address, FORM | {"csrf_token": token}).status == 400, address
    embedded = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}
    assert operator.get("/review", headers=embedded).status == 403
    assert everything(app.database) == before


def test_the_pages_answer_only_to_their_own_names(live, originals, serve, operator):
    assert operator.get("/", headers={"Host": "rebound.example"}).status == 400
    assert "script-src 'self';" in operator.get("/").headers["Content-Security-Policy"]
    web = {"public_url": "https://duplicates.example"}
    public = Visitor(serve(web=web, sign_in=sign_in_settings(live)))
    start = public.get(
        "/sign-in/start", headers={"Host": "duplicates.example"}, allow_redirects=False
    )
    assert "https%3A%2F%2Fduplicates.example%2Fsign-in%2Fcallback" in start.headers["Location"]
    assert "Secure; HttpOnly" in start.headers["Set-Cookie"]


@pytest.mark.parametrize(
    "web", [{"host": "0.0.0.0"}, {"host": "::"}, {"public_url": "https://duplicates.example"}]
)
def test_no_other_address_is_served_without_sign_in(app_for, web):
    app = app_for(web=web)
    with pytest.raises(UserError, match="open to anyone"):
        create_app(app)


@pytest.mark.usefixtures("database_url")
def test_a_mistyped_address_gets_a_refusal_and_never_a_crash(ask, operator):
    ask(10)
    for address in (
        *("/?page=0", "/?page=x", f"/?page={10**30}", "/?page=²", "/?state=x", "/?age=2"),
        *("/?tag=%00", "/?site=%00", "/report?since=-1", f"/review/{SITE}/{10**30}"),
        *(f"/review/{SITE}/777", f"/review/{SITE}/10?target=x", "/nowhere"),
    ):
        page = operator.get(address)
        assert (page.status in (400, 404), bool(page.alert)) == (True, True), address
    assert (
        "over 300,000" in operator.press(operator.get("/search"), "draft", body="x" * 300_001).alert
    )


def test_with_sign_in_monitoring_tells_strangers_only_whether_all_is_well(live, originals, serve):
    address = serve(sign_in=sign_in_settings(live), web={"metrics_token": "s3cret"})

    def get(path, token=""):
        reply = requests.get(
            address + path, headers={"Authorization": f"Bearer {token}"}, timeout=60
        )
        return reply.status_code, SITE in reply.text

    assert [get("/healthz"), get("/healthz", "s3cret")] == [(503, False), (503, True)]
    assert [get("/metrics", "guess"), get("/metrics", "s3cret")] == [(401, False), (200, True)]


def test_an_oversized_request_is_refused_before_it_is_read(operator):
    with closing(
        HTTPConnection(operator.address.removeprefix("http://"), timeout=60)
    ) as connection:
        connection.request("POST", "/search", headers={"Content-Length": str(10**9)})
        assert connection.getresponse().status == 413
