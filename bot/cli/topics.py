import json
from typing import Annotated

import typer

from bot.cli.context import app_of
from bot.cli.options import AsJson, Site
from bot.cli.printing import ATTRIBUTION, cite
from bot.domain import percent
from bot.errors import UserError
from bot.services.topics.markdown import as_markdown
from bot.services.topics.regrouping import fresh_topics
from bot.services.topics.topic import LACK_HEADINGS, Lack, Member, MemberState, Topic, topic_row
from bot.tags import tag_names
from bot.wording import counted


def _one_tag(text: str) -> str:
    if len(tags := tag_names(text)) != 1:
        raise UserError("Give --tag one tag, or leave it out for the whole site.")
    return tags[0]


def topics(
    context: typer.Context,
    site: Site,
    tag: Annotated[
        str | None,
        typer.Option("--tag", parser=_one_tag, metavar="TAG", help="Only this tag's topics."),
    ] = None,
    as_json: AsJson = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a meta post.")
    ] = False,
) -> None:
    """Group the questions that ask one thing, and propose a canonical for each group.

    It goes by closures, verdicts and what `backfill` has matched.

    Example: bot topics --site askubuntu --tag apt
    """
    if as_json and markdown:
        raise UserError("Give --json or --markdown, not both.")
    found, unmatched = fresh_topics(app_of(context), site, tag)
    if unmatched:
        command = f"bot backfill --site {site}" + (f" --tag {tag}" if tag else "")
        typer.echo(
            f"Not matched yet: {counted(unmatched, 'question')}. For more topics, run `{command}`.",
            err=True,
        )
    if as_json:
        print(json.dumps(list(map(topic_row, found)), indent=2))
        return
    if markdown:
        print(as_markdown(site, found, tag), end="")
        return
    for place, topic in enumerate(found, start=1):
        _print_topic(place, topic)
    for lack, heading in LACK_HEADINGS.items():
        if lacking := [(n, one) for n, one in enumerate(found, start=1) if lack in one.lacks]:
            print(f"{heading}:")
            for place, topic in lacking:
                print(f"  topic {place}: {_lacking(topic, lack)}")
    print(ATTRIBUTION if found else "No topics were found.")


def _print_topic(place: int, topic: Topic) -> None:
    print(f"{place}. {cite(topic.site, topic.canonical.question)}")
    for line in filter(None, (" ".join(topic.reasons), topic.warning)):
        print(f"   {line}")
    for one in topic.members:
        print(f"   {_state(one):>9}  {cite(topic.site, one.standing.question)}")
    print()


def _state(member: Member) -> str:
    if member.state is not MemberState.PROPOSED or member.chance is None:
        return member.state
    return ("about " if member.is_estimate else "") + percent(member.chance)


def _lacking(topic: Topic, lack: Lack) -> str:
    if lack is Lack.ANSWER:
        return f"asked {topic.size:,} times"
    if lack is Lack.MERGE:
        ids = ", ".join(str(one.id) for one in topic.members if one.is_worth_merging)
        return f"merge {ids} into {topic.id}"
    return "; ".join(
        f"{one.id} is closed against {', '.join(map(str, one.closed_against))}"
        for one in topic.members
        if one.has_weaker_original
    )
