"""The functions that templates may call."""

from jinja2 import Environment

from bot.domain import ReviewState, date_text, percent
from bot.matching.search.coverage import MOSTLY_SEARCHED
from bot.services.targets import GROUPS
from bot.sites import answer_url, comment_url, is_meta, question_url, site_host, user_url
from bot.web.post_html import post_html, title_html
from bot.wording import RELATION_NAMES, counted


def equip(environment: Environment) -> None:
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.globals.update(
        question_url=question_url,
        answer_url=answer_url,
        comment_url=comment_url,
        user_url=user_url,
        site_host=site_host,
        date_text=date_text,
        groups=GROUPS,
        relation_names=RELATION_NAMES,
        is_meta=is_meta,
        states=list(ReviewState),
        mostly_searched=MOSTLY_SEARCHED,
    )
    environment.filters.update(
        post_html=post_html,
        title_html=title_html,
        chance=percent,
        percent="{:.0%}".format,
        thousands="{:,}".format,
        counted=counted,
    )
