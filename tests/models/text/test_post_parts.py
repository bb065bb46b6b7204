import html
import random

import pytest

from models.text.code_shapes import code_shapes
from models.text.error_messages import error_in, is_catch_all
from models.text.post_parts import post_parts
from models.text.preparation import UnitText
from models.text.rare_tokens import rare_tokens


def block(text):
    return f"<pre><code>{html.escape(text)}</code></pre>"


# Each is one fault as two askers met it.
SAME_FAULT = {
    "python": (
        "UnboundLocalError: local variable 'total' referenced before assignment",
        "UnboundLocalError: local variable 'n' referenced before assignment",
    ),
    "java": (
        'Exception in thread "main" java.lang.ArrayIndexOutOfBoundsException: Index 5 out of '
        "bounds for length 5",
        "Caused by: java.lang.ArrayIndexOutOfBoundsException: Index -1 out of bounds for length 9",
    ),
    "c#": (
        "Unhandled exception. System.InvalidOperationException: Collection was modified; "
        "enumeration operation may not execute.",
        "InvalidOperationException: Collection was modified; enumeration operation may not execute",
    ),
    "javascript": (
        "Uncaught TypeError: Cannot read properties of undefined (reading 'map')",
        "app.js:12 TypeError: Cannot read properties of undefined (reading 'price')",
    ),
    "ruby": (
        "shop.rb:4:in `total': undefined method `price' for nil (NoMethodError)",
        "/home/ann/game.rb:19:in `hit': undefined method `health' for nil (NoMethodError)",
    ),
    "php": (
        "Fatal error: Uncaught Error: Call to a member function query() on null in /var/a.php:3",
        "PHP Fatal error: Call to a member function prepare() on null in C:\\www\\db.php on line 9",
    ),
    "go": (
        "panic: runtime error: index out of range [5] with length 3",
        "panic: runtime error: index out of range [0] with length 0",
    ),
    "rust": (
        "error[E0382]: borrow of moved value: `name`",
        "error[E0382]: borrow of moved value: `items`",
    ),
    "c++": (
        "src/main.cpp:5:3: error: 'cout' was not declared in this scope",
        "C:\\code\\maze.cpp:81:9: error: 'solve' was not declared in this scope",
    ),
    "r": (
        "Error in plot(x) : object 'sales' not found",
        "Error in eval(expr, envir) : object 'y' not found",
    ),
    "apt": (
        "E: Could not get lock /var/lib/dpkg/lock - open (11: Resource temporarily unavailable)",
        "E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 77 (apt)",
    ),
}


def test_a_fault_has_one_wording_whoever_meets_it_and_no_other_fault_has_that():
    wordings = {name: {error_in(one).wording for one in two} for name, two in SAME_FAULT.items()}
    assert {name: found for name, found in wordings.items() if len(found) > 1} == {}
    assert len(set.union(*wordings.values())) == len(SAME_FAULT)


@pytest.mark.parametrize(
    "line",
    [
        'raise ValueError("the list is too short")',
        "except KeyError:",
        "} catch (IOException e) {",
        'print("Error: the file is not there")',
        'std::cout << "SDL_Init Error: " << SDL_GetError() << std::endl;',
        "class ParseError",
        "at shop.Cart.IllegalStateException(Cart.java:31)",
        "Residual standard error: 4.006 on 57 degrees of freedom",
    ],
)
def test_source_that_only_names_an_error_holds_none(line):
    assert error_in(line) is None


def test_an_error_keeps_a_librarys_names_and_loses_the_askers():
    code = (
        "basket = None\nbasket.add(1)\nAttributeError: 'NoneType' object has no attribute 'basket'"
    )
    (error,) = post_parts(block(code)).errors
    assert error.names == ("NoneType",)


def test_the_gist_is_the_problem_and_not_the_project():
    imports = [f"import library{number}" for number in range(9)]
    project = [f"window.add(Button({number}, colour='red'))" for number in range(40)]
    trace = [
        "Traceback (most recent call last):",
        '  File "/home/ann/shop.py", line 70, in <module>',
        "    pay(prices[last_item])",
        '  File "/usr/lib/python3/till.py", line 9, in pay',
        "    return self._inner(amount)",
        "IndexError: list index out of range",
    ]
    code = "\n".join([*imports, *project, "last_item = len(prices)"])
    body = f"<p>Hi all. It stops at last_item. Thanks in advance!</p>{block(code)}"
    body += block("\n".join(trace))
    assert UnitText.in_parts("My shop", body).body == (
        "It stops at last_item. pay(prices[last_item]) IndexError: list index out of range "
        "last_item = len(prices)"
    )


def test_a_long_story_keeps_its_error_and_its_question():
    story = "<p>" + "Then I went on with the next step of the guide. " * 40 + "</p>"
    body = f"{story}{block('fatal: refusing to merge unrelated histories')}<p>Can I force it?</p>"
    gist = UnitText.in_parts("Git", body).body
    assert "refusing to merge unrelated histories" in gist and "Can I force it?" in gist
    assert len(gist) <= 600


def test_a_pictures_description_is_text_and_a_placeholder_is_not():
    described = '<img src="a.png" alt="error 0x80073cf9 in the Store">'
    bare = '<a href="https://i.sstatic.net/b.png">enter image description here</a>'
    parts = post_parts(f'<p>{described}{bare}<img src="c.png" alt="screenshot"></p>')
    assert (parts.sentences, parts.pictures) == (("error 0x80073cf9 in the Store",), 2)
    assert rare_tokens("Help", described).codes == {"80073cf9"}


def test_a_unit_has_room_for_its_first_answers():
    unit = UnitText.in_parts("Title", "<p>word </p>" * 500, ["<p>first</p> " * 99, "<p>second</p>"])
    assert unit.answers.startswith("first") and unit.answers.endswith("second")


@pytest.mark.parametrize("seed", range(20))
def test_any_markup_gives_a_short_gist_and_errors_with_a_wording(seed):
    chance = random.Random(seed)
    pieces = [
        *(
            "<pre>",
            "</pre>",
            "<p>",
            "<br>",
            "<blockquote>",
            "<code>",
            "<img alt='a b'>",
            "<a href='x.png'>",
            "&#1;",
            "\n",
            " ",
        ),
        *(
            "error: ",
            "KeyError",
            ": ",
            "'",
            '"',
            "(",
            ")",
            "/",
            "\\",
            "E: ",
            "a",
            "Word",
            "\0",
            ".",
        ),
    ]
    body = "".join(chance.choice(pieces) * chance.choice([1, 1, 1, 2, 40]) for _ in range(900))
    parts = post_parts(body)
    assert len(parts.gist(600)) <= 600
    assert len(parts.errors) <= 4 and all(one.wording for one in parts.errors)


def test_one_mistake_has_one_shape_in_any_project_and_plain_lines_have_none():
    assert code_shapes(["if day == 'Sat' or 'Sun':"]) == code_shapes(['if k == "a" or "b" or "c":'])
    assert code_shapes(["if day == 'Sat' or 'Sun':"]) != code_shapes(["if d == 'a' or d == 'b':"])
    tidying = ["for (Order o : orders) {", "orders.remove(o);"]
    assert code_shapes(tidying) == code_shapes(["for (Ship s : fleet) {", "fleet.remove(s);"]) != []
    assert (
        code_shapes(["x = input('Name?')", "print(x)", "for n in names:", "seen.remove(n)"]) == []
    )


def test_only_a_message_that_names_its_fault_is_specific():
    catch_alls = {
        name for name, two in SAME_FAULT.items() if is_catch_all(error_in(two[0]).wording)
    }
    assert catch_alls >= {"javascript", "ruby", "php", "java", "go"}
    assert catch_alls.isdisjoint({"python", "c#", "rust", "apt"})


@pytest.mark.parametrize(
    "asked", ["Hi, how do I mount a disk?", "Can anyone help me undo a rebase?", "磁盘" * 400]
)
def test_a_question_is_kept_whatever_it_begins_with_and_without_spaces(asked):
    assert post_parts(f"<p>{asked}</p>").gist(600) == asked[:600]


def test_the_askers_words_are_kept_from_among_a_pasted_log():
    log = [f"wlan0: scan {number} of the nearby networks has ended" for number in range(9)]
    lines = ["My wifi drops every hour", *log, "error: device not ready now", "What is wrong?"]
    gist = post_parts(f"<p>{'<br>'.join(lines)}</p>").gist(600)
    assert gist == "My wifi drops every hour What is wrong? device not ready now"


@pytest.mark.parametrize("line", ["KeyError: 0", "java.io.IOException", "FileNotFoundException: a"])
def test_a_bare_common_exception_is_not_specific(line):
    assert is_catch_all(error_in(line).wording)
