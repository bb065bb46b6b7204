"""The limits that the sandbox enforces. They follow real time and may change while it serves."""

from dataclasses import dataclass


@dataclass
class Rules:
    keyless_quota: int = 300
    key_quota: int = 10_000
    requests_per_second: int = 30
    backoff_every: int = 0  # n puts `backoff` on every nth good reply; 0 on none
    backoff_seconds: int = 10
    ip_block_seconds: int = 600
    chat_seconds_between_messages: float = 1.0
