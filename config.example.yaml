# This file shows every setting, with its default. You need no settings file to start. To change
# something, copy this file, keep the lines that you change, and pass it as `bot --config FILE`.
#
# An environment variable overrides the file, and is the best place for a secret. For example,
# api.key is ASKEDBEFORE_API__KEY, and chat.password is ASKEDBEFORE_CHAT__PASSWORD.
#
# In the file, you can write `api.key: ...` on one line instead of indenting `key` below `api`.

# The sites that `bot run` watches when no --site is given, such as [askubuntu, superuser].
# In place of a name, you can give an entry with that site's own settings. They apply to every
# command, also when --site names the site.
#
#   sites:
#     - askubuntu
#     - name: stackoverflow
#       # These replace `tags`, below. Write [] for the whole site. --tag replaces both.
#       tags: [python]
#       # This replaces the whole `flagging` section.
#       flagging: {daily_budget: 20}
#       # Each setting that you give replaces the one in `history`.
#       history: {limit: 200000}
#       # These people's verdicts on this site count in chat, besides those of chat.reviewers.
#       # Give the number in each one's profile on the site's own chat server.
#       reviewers: [1234]
#       # Who may review this site on the pages. `moderators`, `gold_badges` and `reputation`
#       # replace those in `sign_in`, and `accounts` adds to its list.
#       sign_in: {moderators: true, reputation: 3000, accounts: [5678]}
sites: []

# When no --tag is given, import, estimate, run, backfill, evaluate and export take only the
# questions that have any of these tags. Their originals are kept, whatever their tags.
tags: []

# The database to use instead of the SQLite file in the data folder. Write it as
# sqlite:////srv/bot/askedbefore.db or postgresql://user:password@host/askedbefore.
# PostgreSQL needs the `postgresql` extra.
database_url:

api:
  url: https://api.stackexchange.com/2.3
  # A key raises the quota from 300 requests a day to 10,000. Generate one on your app's page at
  # stackapps.com. A key can expire.
  key:
  # Send the key in an `Authorization: Bearer` header instead of a parameter.
  key_in_header: false
  # How long to wait for a connection, or for the next part of a reply. A whole reply may take
  # three times as long. The same limits apply to chat and webhooks.
  timeout_seconds: 30

chat:
  # The number in a room's address. This room gets every likely duplicate at once. To give a room
  # rules, put it under `announce` instead.
  room:
  # For a Stack Overflow room, set these two to https://chat.stackoverflow.com and
  # https://stackoverflow.com.
  url: https://chat.stackexchange.com
  login_url: https://meta.stackexchange.com
  # The bot's own account, which needs 20 reputation.
  email:
  password:
  # If the login meets a CAPTCHA, sign in with a browser. Then copy the Cookie header that the
  # browser sends to chat, such as "sechatusr=...", into this setting.
  cookies:
  # The people whose `tp` and `fp` replies count as verdicts, besides moderators and room owners.
  # Give the number in the address of each one's chat profile.
  reviewers: []
  # Also announce in chat.room each duplicate that a comment on the site proposes.
  proposed: false
  # Answer commands, acknowledge verdicts, and ping those who opt in. If this is false, the bot only
  # announces and takes verdicts. A room under `announce` can set it for itself.
  commands: true
  # The most announcements in any hour, for each room that has no cap or digest of its own. The
  # likeliest duplicates go first, and the rest wait. 0 is no limit.
  hourly_cap: 10

# Further rooms, and webhooks. Give each a name of your choice. See docs/chat-and-webhooks.md.
announce:
  # apt_room:
  #   room: 201
  #   # These two are needed only if the room is on another server than chat.url.
  #   chat_url: https://chat.stackoverflow.com
  #   login_url: https://stackoverflow.com
  #   # This room's own reviewers. Those in chat.reviewers count too, if the room is on chat.url.
  #   reviewers: [1234]
  #   # In place of chat.commands.
  #   commands: true
  #   # Announce only questions from these sites, and with any of these tags. By default, the room
  #   # hears about everything that is watched.
  #   sites: [askubuntu]
  #   tags: [apt, dpkg]
  #   # The lowest chance to announce, for a question's first target. It may be above or below the
  #   # site's own line, and flagging.daily_budget does not limit it. By default, the room gets
  #   # the likely duplicates.
  #   threshold: 0.3
  #   # Also announce each duplicate that a comment proposes, whatever the bot makes of it.
  #   proposed: true
  #   # Wait until the question is this old. The default is 0, and the most is 720.
  #   delay_minutes: 15
  #   # The most messages in any hour. By default a room has chat.hourly_cap, and a webhook none.
  #   hourly_cap: 4
  # team:
  #   # The address is a secret, so it is better to set it as ASKEDBEFORE_ANNOUNCE__TEAM__WEBHOOK.
  #   webhook: https://hooks.example.org/secret
  #   # The form of the messages: json (the default), slack or discord.
  #   shape: slack
  #   # Gather questions for this long, at most 24 hours, and send them together. Set either this
  #   # or hourly_cap.
  #   digest_hours: 24

polling:
  # How often to ask for new questions. It must be at least 60. The bot waits longer if the quota
  # demands it.
  interval_seconds: 60
  # Each poll overlaps the last by this much, to catch questions that show up late.
  overlap_minutes: 60
  # How far back the first poll reaches, or a poll after a long stop. Older questions are fetched
  # as history.
  first_poll_days: 30
  # For this many days, a question is re-read for edits, answers, closure and deletion. After that,
  # a likely duplicate is re-read for as long as it is open. Any other open question in the queue
  # is re-read daily, if the quota allows.
  reread_days: 7
  # How often to re-read. It must be at least 60. The bot waits longer if the quota demands it.
  reread_interval_seconds: 600

history:
  # Fetch older questions in the background, with the quota that watching leaves over. The
  # likeliest originals come first.
  fill: true
  # The most questions that history may bring for a site. If this is empty, there is no limit,
  # unless the site or its watched tags have over 500,000 questions. Then it is 100,000. Originals,
  # listed questions, newly asked ones and a dump's come on top. `bot estimate` gives the cost.
  limit:

flagging:
  # The share of likely duplicates that a reviewer should call duplicates. A higher value means
  # fewer of them. An audit, on the Report page, measures it and moves the site towards it.
  agreement: 0.7
  # If this is set, the bot never picks out more than this many of the questions that were asked on
  # a site on one UTC day.
  daily_budget:

model:
  # Where the models run: auto, cpu, cuda, or one GPU, such as cuda:1. auto takes a GPU if torch
  # can use one, and otherwise the CPU.
  device: auto
  # If this is empty, each model version uses the encoder that it was trained with. The shipped
  # version's is ibm-granite/granite-embedding-small-english-r2. If you set a sentence-transformers
  # name or folder, `bot train` uses that, and the bot refuses a version that was made for another.
  encoder:
  # On a CPU, run the encoder with 8-bit integers. If this is empty, it is true for the shipped
  # encoder and false for any other. It is faster, and moves scores slightly.
  int8:
  # Have ASIM read every shortlisted pair. Otherwise a cheap screen settles the pairs that are
  # plainly no duplicates. If this is empty, it is true on a GPU and false on a CPU.
  read_every_pair:
  # How many processes a command uses to embed a site, and `bot backfill` to match it. If this is
  # empty, it is one for each core, as far as memory goes, and up to 4 on a GPU, which they share.
  workers:

training:
  # How many passes ASIM makes over the training pairs.
  epochs: 4
  # The most training pairs of each class. docs/models.md says how much disk they take.
  pairs_per_class: 4000
  seed: 0
  # How often `bot run` trains a new version. The new version serves only if it beats the current
  # one. 0 turns retraining off.
  retrain_days: 30

index:
  # An index with more vectors than this becomes compact and approximate. A site has one for its
  # questions, and one for its answers, which have two or three vectors each.
  exact_limit: 50000

# A language model can have the last word on likely duplicates, and on questions that nearly are.
# The text of those posts, of checked drafts, and of pairs in audits and topics is then sent to the
# address below. See docs/reviewing.md.
second_opinion:
  # The address of an OpenAI-compatible server, such as http://localhost:11434/v1. Without one,
  # nothing is asked.
  url:
  # That server's name for the model.
  model:
  # The server's key, if it needs one. It is better set as ASKEDBEFORE_SECOND_OPINION__KEY.
  key:
  # The most requests in a UTC day, over all sites. A request that fails counts too.
  daily_cap: 100
  # How long to wait for a connection, or for the next part of a reply. A whole reply may take
  # three times as long.
  timeout_seconds: 60

web:
  # The port of the moderators' pages. 0 takes any free port.
  port: 8470
  # To listen on any address but loopback, you must also set sign_in and public_url.
  host: 127.0.0.1
  # If a proxy stands in front of the pages, this is the address that browsers use, such as
  # https://duplicates.example.org. It needs sign_in.
  public_url:
  # The most flags and comments that one person may send through the pages in a UTC day.
  daily_writes: 50
  # The most requests that one person may send to the JSON API in a minute, with all their tokens.
  api_requests_per_minute: 120
  # With sign_in, or behind a proxy, /metrics asks for this value as a bearer token.
  metrics_token:

sign_in:
  # The id and the secret of your app at stackapps.com. The app's OAuth domain must be that of
  # public_url, and api.key must be its key. Without an app, anyone at this machine is the
  # operator, and nobody can flag or comment from the pages. See docs/getting-started.md.
  client_id:
  client_secret:
  url: https://stackoverflow.com
  # A site's moderators may review that site.
  moderators: true
  # People who hold a gold badge in any tag of a site may review that site.
  gold_badges: false
  # People with at least this much reputation on a site may review that site.
  reputation:
  # These people may review every site. Give the number in the address of each one's network
  # profile: stackexchange.com/users/NUMBER.
  accounts: []
  # Ask for write access at sign-in, so that people can flag and comment from the pages.
  writing: true

logging:
  # The lowest level that is logged: debug, info, warning or error.
  level: info
  # text writes plain lines, and json writes an object on each line.
  format: text
