"""Filters, which choose a reply's fields.

A custom filter's string holds its whole content, so that it outlives the server that made it.
"""

import base64
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass

from bot.sandbox.api.errors import bad_parameter
from bot.sandbox.markdown import escape

Item = dict[str, object]

_WRAPPER = ""
_DEFAULT_FIELDS = {
    _WRAPPER: "backoff error_id error_message error_name has_more items quota_max quota_remaining",
    "answer": "answer_id content_license creation_date is_accepted last_activity_date owner "
    "question_id score",
    "badge": "award_count badge_id badge_type name rank",
    "badge_count": "bronze gold silver",
    "closed_details": "description on_hold original_questions reason",
    "comment": "comment_id creation_date edited owner post_id score",
    "filter": "filter filter_type included_fields",
    "flag_option": "count description dialog_title has_flagged option_id "
    "requires_comment requires_question_id requires_site sub_options title",
    "original_question": "accepted_answer_id answer_count question_id title",
    "question": "accepted_answer_id answer_count closed_date closed_reason content_license "
    "creation_date is_answered last_activity_date last_edit_date link owner question_id score "
    "tags title view_count",
    "shallow_user": "display_name link reputation user_id user_type",
    "site": "api_site_parameter name site_state site_type site_url",
    "tag": "count name",
    "tag_wiki": "tag_name",
    "user": "account_id badge_counts display_name link reputation user_id user_type",
}
_DEFAULT = frozenset(
    f"{type_name}.{field}"
    for type_name, fields in _DEFAULT_FIELDS.items()
    for field in fields.split()
)
_BUILT_IN = {
    "default": _DEFAULT,
    "withbody": _DEFAULT | {"question.body", "answer.body", "comment.body"},
    "none": frozenset[str](),
    "total": frozenset({".total"}),
    # The StackAPI client lists the sites with this filter of the real API's making.
    "!*L1*AY-85YllAr2)": _DEFAULT,
}
_NESTED_TYPES = {
    "answers": "answer",
    "badge_counts": "badge_count",
    "closed_details": "closed_details",
    "comments": "comment",
    "original_questions": "original_question",
    "owner": "shallow_user",
    "question": "question",
    "sub_options": "flag_option",
}
_ESCAPED_WHEN_SAFE = {"title", "display_name", "name", "tags", "tag_name"}
_FIELD_NAME = re.compile(r"[a-z_]*\.[a-z_]+")
# Characters that a client must take care over, in a URL and wherever it stores the string.
_PREFIX, _SUFFIX, _LAST_DIGITS = "!*(", ")", b"._"


@dataclass(frozen=True)
class Filter:
    fields: frozenset[str] = _DEFAULT
    unsafe: bool = False

    @classmethod
    def parse(cls, text: str, parameter: str = "filter") -> "Filter":
        if text in _BUILT_IN:
            return cls(_BUILT_IN[text])
        try:
            digits = text.removeprefix(_PREFIX).removesuffix(_SUFFIX)
            packed = base64.b64decode(f"{digits}==", _LAST_DIGITS)
            unsafe, changes = json.loads(zlib.decompress(packed))
            parsed = cls(_DEFAULT.symmetric_difference(changes), unsafe)
        except (ValueError, TypeError, zlib.error):
            raise bad_parameter(parameter) from None
        if not (text.startswith(_PREFIX) and text.endswith(_SUFFIX)):
            raise bad_parameter(parameter)
        return parsed

    def __str__(self) -> str:
        content = json.dumps([self.unsafe, sorted(self.fields ^ _DEFAULT)])
        digits = base64.b64encode(zlib.compress(content.encode()), _LAST_DIGITS)
        return f"{_PREFIX}{digits.decode().rstrip('=')}{_SUFFIX}"

    def changed(self, include: list[str], exclude: list[str], unsafe: bool) -> "Filter":
        for parameter, names in (("include", include), ("exclude", exclude)):
            if not all(map(_FIELD_NAME.fullmatch, names)):
                raise bad_parameter(parameter)
        return Filter(self.fields.union(include).difference(exclude), unsafe)

    def apply(self, item: Mapping[str, object], type_name: str = _WRAPPER) -> Item:
        """Keeps the chosen fields. One with no value is left out, never null."""
        return {
            field: self._shown(field, value)
            for field, value in item.items()
            if value is not None and f"{type_name}.{field}" in self.fields
        }

    def _shown(self, field: str, value: object) -> object:
        if field in _NESTED_TYPES and isinstance(value, list):
            return [self.apply(each, _NESTED_TYPES[field]) for each in value]
        if isinstance(value, dict):
            return self.apply(value, _NESTED_TYPES[field])
        if field in _ESCAPED_WHEN_SAFE and not self.unsafe:
            return [*map(escape, value)] if isinstance(value, list) else escape(str(value))
        return value
