"""Topics as Markdown, for a meta post. It quotes titles and names, and only ever as text."""

import re
from collections.abc import Iterator, Sequence

from bot.domain import Question
from bot.services.topics.topic import LACK_HEADINGS, Lack, Member, MemberState, Standing, Topic
from bot.sites import question_url, site_host, user_url
from bot.wording import counted
from bot.words import one_line

# CommonMark's inline markup, the sites' formulas, and whatever would turn into a link unasked.
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$#!@]|:(?=//)|(?<=\w)\.(?=\w\w)")


def as_markdown(site: str, topics: Sequence[Topic], tag: str | None = None) -> str:
    """Several topics get a heading, and then what they lack."""
    blocks = [block for topic in topics for block in _topic(topic)]
    if len(topics) != 1:
        where = f"{_text(tag)} on {site_host(site)}" if tag else site_host(site)
        blocks = [f"# {counted(len(topics), 'topic')} in {where}", *_lacks(topics), *blocks]
    blocks.append("*Found by askedbefore. A proposed duplicate has not been confirmed by anyone.*")
    return "\n\n".join(blocks) + "\n"


def _lacks(topics: Sequence[Topic]) -> Iterator[str]:
    for lack in Lack:
        if lines := [line for one in topics if lack in one.lacks for line in _lacking(one, lack)]:
            yield f"## {LACK_HEADINGS[lack]}"
            yield "\n".join(lines)


def _lacking(topic: Topic, lack: Lack) -> Iterator[str]:
    """Each title is credited once, under its topic."""
    site, canonical = topic.site, _linked(topic.site, topic.canonical.question)
    if lack is Lack.ANSWER:
        yield f"- {canonical}, asked {topic.size:,} times"
    for one in topic.members:
        if lack is Lack.MERGE and one.is_worth_merging:
            yield f"- Merge {_linked(site, one.standing.question)} into {canonical}"
        if lack is Lack.REDIRECT and one.has_weaker_original:
            yield f"- {_linked(site, one.standing.question)}, in the topic of {canonical}"


def _topic(topic: Topic) -> Iterator[str]:
    site, canonical = topic.site, topic.canonical
    yield f"## {_linked(site, canonical.question)}"
    role = "The canonical" if topic.is_chosen else "The proposed canonical"
    yield f"{role} {_credit(site, canonical.question)}: {figures(canonical)}."
    if said := [*topic.reasons, *filter(None, [topic.warning])]:
        yield _text(" ".join(said))
    yield "\n".join(
        f"- {_linked(site, one.standing.question)} {_credit(site, one.standing.question)}: "
        f"{figures(one.standing)}. {_fate(site, one)}"
        for one in topic.members
    )


def figures(standing: Standing) -> str:
    """What decides which question should survive."""
    question, answers = standing.question, counted(standing.answers, "answer")
    if standing.best_answer_score is not None:
        accepted = ", one accepted" if standing.is_accepted else ""
        answers += f" (best score {standing.best_answer_score}{accepted})"
    views = [counted(question.views, "view")] if question.views else []
    return ", ".join([f"score {question.score}", *views, answers])


def _fate(site: str, member: Member) -> str:
    if member.state is not MemberState.CLOSED:
        said = f"{member.state.capitalize()} duplicate."
    elif originals := [f"[{id_}]({question_url(site, id_)})" for id_ in member.closed_against]:
        weaker = ", a weaker original" if member.has_weaker_original else ""
        said = f"Closed against {' and '.join(originals)}{weaker}."
    else:
        said = "Closed."
    return said + (" Its answers are worth merging." if member.is_worth_merging else "")


def _linked(site: str, question: Question) -> str:
    return f"[{_text(question.title) or question.id}]({question_url(site, question.id)})"


def _credit(site: str, question: Question) -> str:
    author = _text(question.author or "")
    if (id_ := question.author_id) and id_ > 0:
        author = f"[{author or f'user{id_}'}]({user_url(site, id_)})"
    licence = f"({_text(question.license or 'CC BY-SA')})"
    return f"by {author} {licence}" if author else licence


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
