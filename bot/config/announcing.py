"""Where flagged questions are announced."""

from typing import Self

from pydantic import PositiveInt, SecretStr, model_validator

from bot.config.fields import Address, Section


class ChatSettings(Section):
    room: PositiveInt | None = None
    url: Address = "https://chat.stackexchange.com"
    login_url: Address = "https://meta.stackexchange.com"
    email: SecretStr | None = None
    password: SecretStr | None = None
    cookies: SecretStr | None = None

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.room and not (self.cookies or (self.email and self.password)):
            raise ValueError("a room needs chat.email and chat.password, or chat.cookies")
        return self
