import pytest


def nodes(options):
    for option in options:
        yield option
        yield from nodes(option.get("sub_options", []))


def offered(api, question_id):
    chosen = api.filter(include="flag_option.is_retraction")
    return list(nodes(api.flag_options(question_id, filter=chosen)["items"]))


def duplicate_leaves(api, question_id):
    return [option for option in offered(api, question_id) if option["requires_question_id"]]


def flag(api, flagged_id, **form):
    option_id = duplicate_leaves(api, flagged_id)[0]["option_id"]
    return api.post(f"/questions/{flagged_id}/flags/add", option_id=option_id, **form)


def test_duplicate_options_are_nested_and_their_ids_differ_by_post(api):
    ids = {leaf["option_id"] for each in (1, 2) for leaf in duplicate_leaves(api, each)}
    assert len(ids) == 4
    assert not any(option["requires_question_id"] for option in api.flag_options(2)["items"])


def test_a_second_flag_retracts_the_first(api):
    assert flag(api, 2, question_id=1)["items"][0]["question_id"] == 2
    assert [(x["has_flagged"], x["is_retraction"]) for x in duplicate_leaves(api, 2)] == [
        (True, True)
    ] * 2
    flag(api, 2, question_id=1)
    assert not any(option["has_flagged"] for option in offered(api, 2))


def test_retraction_shows_only_to_a_filter_that_names_it(api):
    flag(api, 2, question_id=1)
    assert not any("is_retraction" in option for option in nodes(api.flag_options(2)["items"]))


def test_a_proposed_target_becomes_a_ready_filled_option(api):
    flag(api, 2, question_id=1)
    chosen = api.filter(include="flag_option.question")
    options = nodes(api.flag_options(2, filter=chosen)["items"])
    ready = next(option for option in options if "question" in option)
    assert (ready["question"]["question_id"], ready["requires_question_id"]) == (1, False)
    assert not any({"question", "question_id"} & set(option) for option in offered(api, 2))


def test_option_ids_go_stale(api):
    form = {"option_id": duplicate_leaves(api, 2)[0]["option_id"], "question_id": 1}
    assert "items" in api.post("/questions/2/flags/add", **form)
    assert api.post("/questions/2/flags/add", **form)["error_id"] == 407


def test_a_previewed_flag_changes_nothing(api):
    before = offered(api, 2)
    assert "items" in flag(api, 2, question_id=1, preview="true")
    assert offered(api, 2) == before


@pytest.mark.parametrize(("target_id", "error_id"), [(1, 407), (2, 407), (4, 407), (None, 400)])
def test_an_unfit_target_is_refused(api, target_id, error_id):
    assert flag(api, 1, question_id=target_id)["error_id"] == error_id


def test_a_circular_duplicate_is_refused(api, site):
    site.close(1, 9000, [2])
    assert flag(api, 2, question_id=1)["error_id"] == 407


def test_a_closed_question_offers_no_duplicate_option(api):
    assert offered(api, 3)
    assert duplicate_leaves(api, 3) == []


def test_only_a_real_comment_gets_an_id(api):
    body = "This was asked before."
    [preview] = api.post("/posts/11/comments/add", body=body, preview="true")["items"]
    [comment] = api.post("/posts/11/comments/add", body=body)["items"]
    assert comment == {**preview, "comment_id": 1}
    assert "comment_id" not in preview


@pytest.mark.parametrize(
    ("post_id", "length", "error_id"), [(2, 14, 400), (2, 601, 400), (4, 15, 407)]
)
def test_an_unfit_comment_is_refused(api, post_id, length, error_id):
    assert api.post(f"/posts/{post_id}/comments/add", body="x" * length)["error_id"] == error_id
