"""Where the moderators' pages are served, and who may use them."""

from ipaddress import IPv4Address
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, IPvAnyAddress, PositiveInt, SecretStr, model_validator

from bot.config.fields import Address, Section
from bot.config.sites import Admission


def _without_localhost(host: object) -> object:
    return "127.0.0.1" if host == "localhost" else host


class WebSettings(Section):
    port: int = Field(default=8470, ge=0, le=65535)
    host: Annotated[IPvAnyAddress, BeforeValidator(_without_localhost)] = IPv4Address("127.0.0.1")
    public_url: Address | None = None
    daily_writes: int = Field(default=50, ge=0)
    api_requests_per_minute: PositiveInt = 120
    metrics_token: SecretStr | None = None

    @model_validator(mode="after")
    def _is_at_the_root(self) -> Self:
        if self.public_url and any(urlsplit(self.public_url)[2:]):
            raise ValueError("public_url takes no path. Give the pages a host name of their own")
        return self


class SignInSettings(Admission):
    client_id: PositiveInt | None = None
    client_secret: SecretStr | None = None
    url: Address = "https://stackoverflow.com"
    writing: bool = True

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.client_id) != bool(self.client_secret):
            raise ValueError("client_id and client_secret are needed together")
        if not self.client_id and (self.gold_badges or self.reputation or self.accounts):
            raise ValueError("a rule on who may enter needs client_id and client_secret")
        if not (self.moderators or self.gold_badges or self.reputation or self.accounts):
            raise ValueError(
                "nobody could enter. Set moderators, gold_badges, reputation or accounts"
            )
        return self
