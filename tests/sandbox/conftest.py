import pytest
import requests

from bot.domain import Answer, Link, LinkKind, Question
from bot.sandbox import ACCESS_TOKEN, KEY, Clock, PlayedSite, Rules, Sandbox


class ApiCaller:
    def __init__(self, url):
        self.url = f"{url}/2.3"

    def response(self, path, headers=None, timeout=10, **params):
        params = {"site": "travel", **params}
        return requests.get(self.url + path, params, headers=headers, timeout=timeout)

    def get(self, path, **params):
        return self.response(path, **params).json()

    def ids(self, path, **params):
        return [item["question_id"] for item in self.get(path, **params)["items"]]

    def question(self, question_id, **params):
        return self.get(f"/questions/{question_id}", **params)["items"][0]

    def filter(self, **params):
        return self.get("/filters/create", **params)["items"][0]["filter"]

    def flag_options(self, question_id, **params):
        path = f"/questions/{question_id}/flags/options"
        return self.get(path, key=KEY, access_token=ACCESS_TOKEN, **params)

    def post(self, path, **form):
        form = {"site": "travel", "key": KEY, "access_token": ACCESS_TOKEN, **form}
        return requests.post(self.url + path, form, timeout=10).json()


@pytest.fixture
def site():
    questions = [
        Question(
            1,
            1000,
            'What\'s a "visa" & <why>?',
            "<p>A &amp; B</p>",
            ("visas", "uk"),
            score=5,
            author="Zoë O'Neil",
            author_id=7,
            license="CC BY-SA 4.0",
            accepted_answer_id=11,
            edited_at=6000,
        ),
        Question(2, 2000, "Night trains", tags=("trains", "uk"), score=9, author="Gone"),
        Question(3, 3000, "Visas again", tags=("visas",), closed_at=4000),
        Question(4, 20_000, "Ferries", deleted_at=30_000),
    ]
    answers = [Answer(11, 1, 5000, "<p>A permit.</p>", score=2, author_id=8)]
    links = [Link(3, 1, LinkKind.DUPLICATE, 4030), Link(2, 1, LinkKind.LINKED, 7000)]
    return PlayedSite("travel", questions, answers, links)


@pytest.fixture
def clock():
    return Clock(10_000)


@pytest.fixture
def sandbox(site, clock):
    rules = Rules(requests_per_second=10_000, chat_seconds_between_messages=0)
    return Sandbox([site], clock, rules)


@pytest.fixture
def url(sandbox):
    with sandbox.serve() as url:
        yield url


@pytest.fixture
def api(url):
    return ApiCaller(url)
