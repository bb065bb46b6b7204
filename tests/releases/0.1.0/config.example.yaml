# Every setting, with its default. Copy this file, keep what you change, and pass it as
# `bot --config FILE`. No file is needed to start.
#
# An environment variable overrides the file. Keep secrets there: api.key is ASKEDBEFORE_API__KEY,
# chat.password is ASKEDBEFORE_CHAT__PASSWORD, and so on.

# The sites that `bot run` watches when no --site is given, such as [askubuntu, superuser].
sites: []

# Narrows import, run, backfill, evaluate and export to questions with any of these tags when no
# --tag is given. Their originals are kept whatever their tags.
tags: []

# A database other than the SQLite file in the data folder: sqlite:////srv/bot/askedbefore.db, or
# postgresql://user:password@host/askedbefore, which needs the `postgresql` extra.
database_url:

api:
  url: https://api.stackexchange.com/2.3
  # An app key from stackapps.com raises the quota from 300 requests a day to 10,000.
  key:
  # Send the key as an `Authorization: Bearer` header, not as a parameter.
  key_in_header: false
  # How long to wait for the API to connect, or to send more of a reply. A whole reply may take
  # three times this. Chat and webhooks get as long.
  timeout_seconds: 30

chat:
  # The number in the room's address. It gets every flagged question at once; `announce` has rules.
  room:
  # For a Stack Overflow room: https://chat.stackoverflow.com and https://stackoverflow.com.
  url: https://chat.stackexchange.com
  login_url: https://meta.stackexchange.com
  # The bot's own account, which needs 20 reputation.
  email:
  password:
  # Where the login meets a CAPTCHA: the Cookie header that a signed-in browser sends to chat,
  # such as "sechatusr=...".
  cookies:
  # Whose `tp` and `fp` replies are verdicts, besides moderators and room owners: the number in a
  # chat profile's address.
  reviewers: []

# More rooms, and webhooks, each under a name of your choice. See docs/announcing.md.
announce:
  # apt_room:
  #   room: 201
  #   # Only for a room on another server than chat.url.
  #   chat_url: https://chat.stackoverflow.com
  #   login_url: https://stackoverflow.com
  #   # Besides chat.reviewers, which count only on chat.url.
  #   reviewers: [1234]
  #   # Only these sites, and questions with any of these tags. Default: all that are watched.
  #   sites: [askubuntu]
  #   tags: [apt, dpkg]
  #   # The lowest confidence, above or below the site's own. Default: whatever is flagged.
  #   threshold: 0.3
  #   # Wait until the question is this old, 720 at most. Default: 0.
  #   delay_minutes: 15
  #   # The most messages in any hour. Default: no limit.
  #   hourly_cap: 4
  # team:
  #   # A secret, so better set as ASKEDBEFORE_ANNOUNCE__TEAM__WEBHOOK.
  #   webhook: https://hooks.example.org/secret
  #   # json (the default), slack or discord.
  #   shape: slack
  #   # In place of hourly_cap: gather questions for this long, 24 at most, and send them together.
  #   digest_hours: 24

polling:
  # At least 60. The bot waits longer where the quota demands it.
  interval_seconds: 60
  # How far each poll reaches back, for questions that show up late.
  overlap_minutes: 60
  # How far a first poll reaches back, or one after a long stop. Older questions are history.
  first_poll_days: 30
  # For how long a question is re-read for edits, answers, closure and deletion. A flagged one
  # is re-read for as long as it is open, and any other open one daily, as the quota allows.
  reread_days: 7
  # At least 60, and longer where the quota demands it.
  reread_interval_seconds: 600

history:
  # Fetch older questions in the background, with the quota that watching leaves over.
  fill: true
  # Without a dump: how many of the latest closed questions come first, with their originals,
  closures: 3000
  # and then how many of the highest-scored. The rest follow, newest first.
  best_known: 5000

flagging:
  # The wanted share of flagged questions whose best target the community would close them
  # against. Higher means fewer flags.
  precision: 0.4
  # If set, this replaces `precision`: aim at this many flags a day for each site. Of the
  # questions asked on one UTC day, no more are ever flagged.
  daily_budget:

model:
  # auto takes CUDA where there is one. Or cpu, cuda, cuda:1.
  device: auto
  # A sentence-transformers name or folder. Any other than this needs `bot train` for each site.
  encoder: sentence-transformers/all-MiniLM-L6-v2
  # Run the encoder in 8-bit integers on a CPU. docs/scale.md has the gain and the cost.
  int8: false

training:
  # ASIM's passes over the pairs.
  epochs: 4
  # The most pairs of each class. docs/models.md says what they take on disk.
  pairs_per_class: 4000
  seed: 0
  # How often `bot run` trains a new version, which serves only if it wins. 0 turns this off.
  retrain_days: 30

index:
  # A site with more questions than this moves to a compressed, approximate index.
  exact_limit: 50000

web:
  # The moderators' pages. 0 takes any free port.
  port: 8470
  # Any address but loopback needs sign_in and public_url.
  host: 127.0.0.1
  # The address that browsers use, such as https://duplicates.example.org, where a proxy stands in
  # front. It needs sign_in.
  public_url:
  # The most flags and comments that one person may send through the pages in a UTC day.
  daily_writes: 50
  # Where sign_in is set, /metrics asks for this as a bearer token.
  metrics_token:

sign_in:
  # An app from stackapps.com, whose OAuth domain is public_url's. It needs api.key too. Without
  # one, anyone at this machine is the operator, and nothing can be sent to the site.
  client_id:
  client_secret:
  url: https://stackoverflow.com
  # A person may review a site as its moderator,
  moderators: true
  # or with this much reputation there,
  reputation:
  # or by account: the number in a network profile's address, stackexchange.com/users/NUMBER.
  accounts: []
  # Ask for write access, so that people can flag and comment from the page.
  writing: true

logging:
  # debug, info, warning or error.
  level: info
  # text, or json for an object on each line.
  format: text
