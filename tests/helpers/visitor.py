"""A visitor without a browser, and matches made without a model."""

from urllib.parse import urljoin

import requests
from lxml import html

from bot.domain import Match, Relation, Suggestion
from bot.sandbox import CLIENT_ID, CLIENT_SECRET
from bot.store.content import posts, sites
from bot.store.review import matches
from tests.helpers.sites import NOW, SITE

HOSTILE_TITLE = '@mod <img src=x onerror=alert(1)> "><script>alert(1)</script> {{ 7*7 }} [a](b)'
HOSTILE_BODY = (
    "<script>alert(1)</script><style>main{display:none}</style><img src=x onerror=alert(1)>"
    "<a href='javascript:alert(1)' data-key='d' id='why' class='primary'>click</a>"
    "<form action=/undo><button data-key='s'>go</button></form><iframe src=/></iframe>"
    "<svg onload=alert(1)></svg></div></article>"
    "<pre><code>if a &lt; b:\n    print('&lt;b&gt;')</code></pre>"
)


def sign_in_settings(live, **rules):
    return {"url": live.url, "client_id": CLIENT_ID, "client_secret": CLIENT_SECRET} | rules


def path_of(routes, rule, **query):
    """A route with a new variable fails here until it has a value."""
    values = {
        "site": SITE,
        "question_id": 10,
        "topic_id": 1,
        "filename": "base.css",
        "format_": "json",
    }
    given = {name: values[name] for name in rule.arguments} | query
    return routes.bind("").build(rule.endpoint, given, min(rule.methods - {"OPTIONS"}))


def chances_of(relation, duplicate):
    """`relation` gets half of what `duplicate` leaves, and any two others share the rest."""
    others = [one for one in Relation if one is not Relation.DUPLICATE]
    first = relation if relation in others else others[0]
    rest = {one: (1 - duplicate) / (2 if one is first else 4) for one in others}
    return {Relation.DUPLICATE: duplicate} | rest


def store_match(
    database, asked, targets=(1, 2, 3), confidence=0.6, site=SITE, live=True, chance=None, **match
):
    """Flagged from a confidence of 0.5. The targets are duplicate, direct and indirect."""
    suggestions = tuple(
        Suggestion(
            *(asked.id, target, rank, relation),
            probabilities=chances_of(relation, (chance or confidence) / rank),
            confidence=confidence / rank,
            flagged=rank == 1 and confidence >= 0.5,
            target_answered=True,
            target_original_id=None,
        )
        for rank, (target, relation) in enumerate(
            zip(targets, list(Relation)[confidence < 0.5 :], strict=False), 1
        )
    )
    fields = {"as_of": NOW, "calibrated": True, "searched_share": 1.0} | match
    with database.write() as connection:
        sites.add(connection, site)
        sites.change(connection, site, polled_at=2e10, polled_site_time=NOW)  # Its clock stands.
        posts.save_questions(connection, site, [asked], NOW - 3600, imported=not live)
        matches.enter_live_queue(connection, site, [asked.id])
        matches.save(
            connection, site, [Match(asked, model="m", suggestions=suggestions, **fields)], live
        )


class Page:
    def __init__(self, response):
        self.status, self.url, self.headers = response.status_code, response.url, response.headers
        self.root = html.fromstring(response.text)
        self.text = " ".join(self.root.text_content().split())

    def all(self, xpath):
        return self.root.xpath(xpath)

    @property
    def listed(self):
        return [int(href.split("?")[0].split("/")[-1]) for href in self.all("//h2/a/@href")]

    @property
    def question_id(self):
        return int(self.url.split("?")[0].split("/")[-1]) if "/review/" in self.url else None

    @property
    def alert(self):
        return " ".join(self.all("//*[@role='alert']/text()"))


class Visitor:
    def __init__(self, address):
        self.address, self.session = address, requests.Session()
        self.session.trust_env = False  # Or each request would search the environment for proxies.

    def get(self, path, **options):
        return Page(self.session.get(urljoin(self.address, path), timeout=120, **options))

    def post(self, path, fields):
        return Page(self.session.post(urljoin(self.address, path), fields, timeout=120))

    def press(self, page, label, /, **typed):
        """Submits the form of the first button whose text ends so."""
        button = next(
            button
            for button in page.all("//form//button")
            if button.text_content().strip().endswith(label)
        )
        form = next(button.iterancestors("form"))
        chosen = {button.get("name"): button.get("value")} if button.get("name") else {}
        return self.post(urljoin(page.url, form.action), dict(form.form_values()) | chosen | typed)

    def sign_in(self, person):
        return self.press(self.get("/sign-in/start"), person.name)
