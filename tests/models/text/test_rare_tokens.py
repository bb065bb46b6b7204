import random

import pytest

from models.text.rare_tokens import MOST_TOKENS, codes_conflict, rare_tokens


def of(text):
    return rare_tokens("", f"<p>{text}</p>")


@pytest.mark.parametrize(
    ("text", "names", "codes"),
    [
        ("It says 0x80073CF9.", "", "80073cf9"),
        ("Error code:e00001ae, then error 1045", "", "e00001ae error:1045"),
        ("RTL8821CE [10ec:c821] and a DWA-182", "", "rtl8821ce 10ec:c821 dwa182"),
        ("rtl8821ce-dkms", "rtl8821ce-dkms", "rtl8821ce"),
        ("java.io.IOException", "java.io.ioexception ioexception said:ioexception", ""),
        ("NO_PUBKEY 80073CF9 in /etc/apt/sources.list", "no_pubkey sources.list", ""),
        ("sudo fdisk, or apt install vlc", "fdisk vlc", ""),
        ("Since 18.04, my 512MB 64-bit PC is slow.But why? https://a.example/b-c", "", ""),
        ("pid 2114 at 0x7fbe0f70b000, 00:1b:44:11:3a:b7, fe80:0000:0202:b3ff:1e83", "", ""),
        ("UUID=c1010f3a-11aa-4bb2-9cc3-0123456789ab", "uuid", ""),
    ],
)
def test_what_is_found(text, names, codes):
    found = of(text)
    assert (found.tokens - found.codes, found.codes) == (set(names.split()), set(codes.split()))


@pytest.mark.parametrize(
    ("one", "other", "conflict"),
    [
        ("error 80073cf9", "error 0x80073CF6", True),
        ("RTL8852BE on 22.04", "RTL8821CE on 22.04", True),
        ("card [10ec:b852]", "card [10ec:c821]", True),
        ("80073cf9 and 80073cf6", "80073cf6", False),
        ("RTL8188", "RTL8188EE", False),
        ("RTL8852BE", "error 80073cf9", False),
        ("Ubuntu 18.04, WP8.1, win2008", "Ubuntu 22.04, WP10, win2012", False),
        ("GPG error: NO_PUBKEY 8BAF9A6F", "GPG error: NO_PUBKEY C2518248", False),
        ("SHA256 in RFC4880", "SHA512 in RFC5246", False),
        ("8086:1c3a 8086:1c2d 8086:1c20 8086:1c10", "8086:0a16", False),
    ],
)
def test_which_codes_conflict(one, other, conflict):
    assert codes_conflict(of(one), of(other)) is codes_conflict(of(other), of(one)) is conflict


def test_a_long_log_keeps_its_title_its_codes_and_its_end():
    log = [f"Unpacking package-{number}x" for number in range(400)]
    log[200] = "HRESULT 0x80073CF9 NO_PUBKEY"
    found = rare_tokens("apt-get fails", f"<pre>{' '.join(log)} libfoo.so is missing</pre>")
    assert len(found.tokens) == MOST_TOKENS
    assert {"apt-get", "80073cf9", "no_pubkey", "libfoo.so"} <= found.tokens


def test_a_duplicate_notice_gives_nothing_away():
    notice = (
        "<blockquote><p><strong>Possible Duplicate:</strong><br>"
        '<a href="https://askubuntu.com/questions/1/x">Error 80073cf9</a></p></blockquote>'
    )
    assert not rare_tokens("It fails [duplicate]", f"{notice}<p>Why?</p>").tokens


@pytest.mark.parametrize("seed", range(10))
def test_any_text_gives_few_short_tokens_that_can_be_stored(seed):
    chance = random.Random(seed)
    pieces = [*"aB0.:-_+ \0\ud800é<", "0x", "error ", "sudo ", "80073cf9", "rtl", "8821", "http://"]
    text = "".join(chance.choice(pieces) * chance.choice([1, 1, 1, 2, 500]) for _ in range(600))
    found = rare_tokens(text, text)
    assert found.codes <= found.tokens
    assert 0 < len(found.tokens) <= MOST_TOKENS
    assert all(len(one) <= 60 and one.isascii() and one.split() == [one] for one in found.tokens)


def test_an_error_message_is_one_token_whatever_it_names():
    def said(line):
        found = rare_tokens("Help", f"<p>Error: my own words here</p><pre>Hit:1\n{line}</pre>")
        return {token for token in found.tokens if token.startswith("said:")}

    assert said("E: Could not get lock /var/lib/dpkg/lock - open") == {"said:could-not-get-lock"}
    assert said("E: The repository 'ppa a b' does not") == said("E: The repository 'c' does not go")
    assert said("E: Could not open file") != said("E: Could not get lock") and not said("E: 1 2 3")


def test_the_host_that_an_error_names_is_a_token_and_no_other_address_is():
    log = "Get:1 http://dl.google.com/linux\nE: Failed to fetch http://ppa.launchpad.net/a/b 404"
    found = rare_tokens("Help", f"<pre>{log}</pre>").tokens
    assert {one for one in found if ".com" in one or ".net" in one} == {"about:ppa.launchpad.net"}
