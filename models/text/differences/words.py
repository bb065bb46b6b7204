"""A post's words as they are compared, and the general vocabulary of questions."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from models.text.markup import squeeze
from models.text.post_parts import PostParts, post_parts
from models.text.preparation import UnitText

_WORD = re.compile(r"(\.?\w+(?:[.'\u2019]\w+)*(?:\+\+|#)?|[,;:?!()]|(?<= )[-\u2013\u2014](?= ))")
_ENDING = re.compile(r"(?<=...)(?:ations?|ings?|ions?|ed|es|ly|(?<!s)s|e)$")
_LONGEST_WORD, _MOST_SHOWN = 40, 14
_MOST_TITLE, _MOST_SENTENCE, _MOST_SENTENCES = 200, 400, 40

# The question's words and the target's.
Evidence = tuple[str, str] | None


class Word(NamedTuple):
    lower: str
    stem: str
    written: str
    # What stands between it and the word before.
    gap: str
    # It says what the post is about.
    is_content: bool


def stem(lower: str) -> str:
    root = _ENDING.sub("", lower.removesuffix("'s"))
    root = root[:-1] if len(root) > 3 and root[-1] == root[-2] and root.isalpha() else root
    return root[:-1] + "i" if root.endswith("y") else root


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


def words_of(text: str) -> list[Word]:
    pieces = _WORD.split(text)
    both = zip(pieces[1::2], pieces[::2], strict=False)
    return [_word(written[:_LONGEST_WORD], gap[:3]) for written, gap in both]


@lru_cache(1 << 14)
def _word(written: str, gap: str) -> Word:
    lower = written.lower().replace("\u2019", "'")
    root = stem(lower)
    is_content = root not in _EMPTY and lower.lstrip(".")[:1].isalpha() and lower[-3:] != "n't"
    return Word(lower, root, written, gap, is_content)


def shown(words: Sequence[Word]) -> str:
    text = "".join([word.gap + word.written for word in words[:_MOST_SHOWN]])
    return text[len(words[0].gap) if words else 0 :].strip(" ,;:?!(") + (
        "…" if len(words) > _MOST_SHOWN else ""
    )


def content(words: Iterable[Word]) -> frozenset[str]:
    return frozenset([word.stem for word in words if word.is_content])


class Text(NamedTuple):
    title: list[Word]
    sentences: list[list[Word]]
    tags: list[Word]
    parts: PostParts
    # Of everything that it says.
    stems: frozenset[str]


def text_of(title: str, body: str, tags: Sequence[str]) -> Text:
    parts = post_parts(body)
    heading = words_of(
        squeeze(UnitText.from_html(title[: 5 * _MOST_TITLE], "").title)[:_MOST_TITLE]
    )
    sentences = sentences_of(parts)
    labels = words_of(", ".join(tags)[:_MOST_TITLE])
    quoted = words_of(" ".join([*(one.message for one in parts.errors), *parts.code]))
    every = frozenset([word.stem for one in (heading, labels, quoted, *sentences) for word in one])
    return Text(heading, sentences, labels, parts, every)


def sentences_of(parts: PostParts, most: int = _MOST_SENTENCES) -> list[list[Word]]:
    return [words_of(one[:_MOST_SENTENCE]) for one in parts.sentences[:most]]


def lowered(words: Iterable[Word]) -> str:
    """With a space round each word, for patterns of whole words."""
    return f" {' '.join([word.lower for word in words])} "


def around(words: Sequence[Word], offset: int, before: int = 0) -> Sequence[Word]:
    """The words from this offset in their `lowered` form, and so many before it."""
    return words[max(0, lowered(words).count(" ", 0, offset) - before) :]


# Grammar, and what any question might say.
_EMPTY = stems("""a an the this that these those my your our their his her its it i me we us you he
she they them i'm i've i'd i'll am is are was were be been being do does did done doing have has
had can cannot cant could will wont would shall should may might must dont doesnt not no never none
nor how what which why when where who whom whose whether if then than so as and or but because
since after before while until during despite of in on at to into onto from by with without within
for via about over under through between against up down out off there here any some all each every
both other another same such very too also only just still even again already now ever more most
much many one ones someone anyone something anything nothing everything itself myself instead
rather else get gets getting got make made use uses used using need want like try tried know go
goes going take way possible able unable help please question problem issue error trouble fix solve
solution work fail wrong correct proper right good best better easy easiest simple new thing seem
happen mean exactly actually really certain specific particular given duplicate closed vs versus
etc e.g i.e""")

# Each line is a scale, with the words for its two ends. An underscore joins a phrase.
ACTIONS = """
enable activate reenable turn_on switch_on allow permit grant require unblock whitelist show \
display unhide visible reveal add install keep retain preserve restore bring_back get_back \
include accept / disable deactivate turn_off switch_off block forbid deny revoke disallow \
blacklist hide invisible remove delete uninstall purge erase wipe get_rid suppress exclude ignore \
skip discard strip drop reject
increase raise enlarge grow extend expand boost maximize maximise speed_up lengthen brighten / \
decrease reduce lower shrink minimize minimise slow_down shorten dim
upgrade / downgrade roll_back rollback
start launch open begin enter / close quit exit kill terminate leave
encrypt encode serialize serialise compress zip pack format stringify marshal escape / decrypt \
decode deserialize deserialise parse decompress uncompress unzip unpack extract unescape
merge join combine concatenate group / split separate divide ungroup
mount attach connect pair link bind / unmount umount eject detach disconnect unpair unlink unbind
lock freeze pin hold / unlock unfreeze unpin unhold
mute silence / unmute
import / export
upload push / download pull
send / receive
read / write
log_in login sign_in / log_out logout sign_out
suspend sleep / wake resume
stage track subscribe commit / unstage untrack unsubscribe uncommit
buy deposit borrow / sell withdraw lend
heat warm / cool chill
tighten / loosen
"""
STATES = """
newest latest newer / oldest older earliest
first / last
ascending / descending
largest biggest larger bigger maximum max highest longest / smallest smaller minimum min lowest \
shortest
high fast loud bright large big hot / low slow quiet dark small cold
uppercase upper / lowercase
horizontal horizontally landscape row rows / vertical vertically portrait column columns
top above / bottom below
incoming inbound input / outgoing outbound output
public / private
absolute / relative
permanent permanently / temporary temporarily
automatic automatically / manual manually
positive / negative
leading prefix / trailing suffix
foreground / background
arrival arriving / departure departing
"""

# Each line is a family of rivals. A slash joins the names of one thing, and a capital marks a
# name that is also a common word, which counts only when it is so written or is a tag.
FAMILIES = """
python/python3/django/flask/pandas/numpy/pygame java/Spring/jvm kotlin scala c#/.net/asp.net c++ \
C javascript/js/typescript/jquery/node.js/nodejs/reactjs/React/angular/vue.js php/laravel \
ruby/Rails perl Go/golang Rust Swift R/rstudio matlab/Octave Julia haskell lua Dart/Flutter vba \
stata spss sas powershell bash/zsh delphi fortran Elixir clojure
bash zsh fish powershell/pwsh tcsh/csh ksh cmd
React/reactjs Angular/angularjs vue/vue.js svelte
django Flask fastapi laravel symfony Rails Express
mysql/mariadb postgresql/postgres/psql sqlite/sqlite3 Oracle sql_server/mssql/tsql \
mongodb redis Cassandra
Windows/win/xp/vista/win7/win10 linux/ubuntu/debian/fedora/kubuntu/xubuntu/lubuntu/centos \
macos/osx/os_x/Mac/macbook android ios/iphone/ipad chrome_os/chromeos/chromebook freebsd
ubuntu/kubuntu/xubuntu/lubuntu debian fedora centos/rhel Arch opensuse Mint
Unity/gnome/compiz kde/kubuntu/Plasma xfce/xubuntu lxde/lubuntu/lxqt Cinnamon MATE i3
firefox Chrome/chromium Safari Opera Edge internet_explorer
thunderbird Evolution Outlook gmail
gnome_terminal konsole Terminator xterm
nautilus Dolphin thunar nemo pcmanfm
vim/vi/gvim/neovim emacs nano gedit Sublime vscode/vs_code/visual_studio Eclipse netbeans xcode \
intellij/pycharm/android_studio Atom notepad++ geany qt_creator
vlc rhythmbox Banshee Clementine amarok Totem mplayer/mpv spotify itunes
gimp inkscape photoshop Blender
libreoffice/openoffice microsoft_office/ms_office/Excel/Word google_sheets/google_docs
skype Zoom Slack Discord Telegram whatsapp Pidgin Empathy Teams
virtualbox/vbox vmware kvm/qemu xen Docker lxc/lxd wsl
apache/apache2/htaccess/.htaccess nginx iis Tomcat lighttpd Caddy
git/github/gitlab svn/Subversion Mercurial/hg Bazaar/bzr
npm Yarn pnpm pip conda/anaconda Maven gradle sbt Cargo Composer nuget
apt/deb/.deb/dpkg Snap flatpak appimage rpm/yum/dnf
jenkins github_actions gitlab_ci circleci travis
aws/amazon/s3/ec2/boto3 Azure gcp/google_cloud heroku
dropbox google_drive onedrive/skydrive icloud ubuntu_one
tensorflow/keras pytorch/Torch
matplotlib/seaborn plotly ggplot2/ggplot
unity3d/Unity Unreal godot libgdx xna/monogame pygame
opengl/webgl directx/direct3d vulkan
nvidia/geforce/nouveau amd/ati/radeon/fglrx Intel
broadcom realtek atheros ralink mediatek Intel
Canon/pixma epson Brother hp/deskjet/laserjet lexmark
arduino/attiny85/atmega esp32 esp8266 raspberry stm32
pdf docx/.doc/odt epub/mobi djvu csv xlsx/xls json xml yaml/yml
png jpg/jpeg gif svg webp tiff
mp3 flac wav ogg aac
zip/.zip rar/.rar 7z/.7z tar/tar.gz/.tar.gz/tgz
ntfs ext4/ext3 fat32/vfat exfat btrfs zfs
hdmi vga displayport dvi
ssh/sftp/scp ftp samba/smb/cifs nfs vnc rdp
keyboard mouse/touchpad/trackpad printer scanner webcam microphone/mic touchscreen
bluetooth wifi/wi_fi/wireless/wlan
"""

UBUNTU_RELEASES = """hardy 8.04 intrepid 8.10 jaunty 9.04 karmic 9.10 lucid 10.04 maverick 10.10
natty 11.04 oneiric 11.10 precise 12.04 quantal 12.10 raring 13.04 saucy 13.10 trusty 14.04 xenial
16.04 bionic 18.04 focal 20.04 jammy 22.04 noble 24.04"""
