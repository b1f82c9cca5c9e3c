"""The settings that an operator gives, checked before anything runs on them."""

import os
import re
import sys
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

import environ
from django.core.mail.message import sanitize_address
from pydantic import (
    BaseModel,
    ByteSize,
    Field,
    HttpUrl,
    Json,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from trajsite.broker import CeleryBroker

FILE_SYSTEM = "django.core.files.storage.FileSystemStorage"
SMALLEST_STORAGE_LIMIT = 10**6


class Storage(BaseModel, extra="forbid"):
    BACKEND: str = FILE_SYSTEM
    OPTIONS: dict[str, Any] = {}

    def model_post_init(self, context: Any) -> None:
        # The web server and the commands start in different folders.
        if self.BACKEND == FILE_SYSTEM and not Path(str(self.OPTIONS.get("location", "/"))).is_absolute():
            raise ValueError


class Environment(BaseModel):
    """Each description completes the sentence "NAME must be"."""

    TRAJSITE_URL: str = Field(
        "http://127.0.0.1:8000",
        description="the site's address with no path, such as https://tracks.example.org",
    )
    TRAJSITE_SECRET_KEY: str = Field(
        "", description="50 or more random characters, such as `openssl rand -hex 32` gives, or else unset"
    )
    TRAJSITE_OPEN_SIGN_UP: bool = Field(False, description="true or false")
    TRAJSITE_DETECTOR: Literal["surf", "sift"] = Field("surf", description="surf or sift")
    TRAJSITE_USER_STORAGE: ByteSize = Field(
        ByteSize(100 * 10**9), ge=SMALLEST_STORAGE_LIMIT, description="a size of 1MB or more, such as 500GB"
    )
    TRAJSITE_USER_JOBS: PositiveInt = Field(200, description="a whole number, 1 or more")
    TRAJSITE_STORAGE: Json[Storage] = Field(
        Storage(),
        description='JSON with a BACKEND, its OPTIONS or both, such as {"OPTIONS": {"location": "/srv/tracks"}}',
    )
    TRAJSITE_TILES: str = Field(
        "https://tile.openstreetmap.org/{z}/{x}/{y}.png",
        pattern=r"^(https?://[\w.:-]+/\S*\{\S*)?$",
        description="an address such as https://tiles.example.org/{z}/{x}/{y}.png, or empty for no tiles",
    )
    EMAIL_URL: str = Field("", description="a mail server such as smtp+tls://user:password@host:587")
    TRAJSITE_MAIL_FROM: str = Field(
        "",
        validate_default=True,
        description="an address that your mail server lets you send from, such as Trajsite <tracks@example.org>",
    )
    DATABASE_URL: str = Field(
        "",
        pattern="^(postgres|postgresql|postgis)://",
        description="like postgresql://user:password@host/name",
    )
    REDIS_URL: str = Field(
        "",
        pattern="^(redis|rediss|unix)://",
        description="like redis://:password@host:6379/0. Its only options are db, username and password, and with "
        "rediss:// the full paths of ssl_ca_certs, ssl_ca_path, ssl_certfile and ssl_keyfile, which must exist. "
        "The server's certificate is always verified",
    )

    @field_validator("TRAJSITE_URL")
    @classmethod
    def _as_a_browser_writes_it(cls, text: str) -> str:
        url = HttpUrl(text)
        if url.path != "/" or url.username or url.query or url.fragment or "*" in text:
            raise ValueError
        return str(url).rstrip("/")

    @field_validator("TRAJSITE_SECRET_KEY")
    @classmethod
    def _hard_to_guess(cls, key: str) -> str:
        # What Django's own deployment check asks for.
        if len(key) < 50 or len(set(key)) < 5 or key.startswith("django-insecure-"):
            raise ValueError
        return key

    @field_validator("TRAJSITE_DETECTOR", mode="before")
    @classmethod
    def _in_any_case(cls, name: str) -> str:
        return name.lower()

    @field_validator("EMAIL_URL")
    @classmethod
    def _names_a_way_to_mail(cls, url: str) -> str:
        if url.partition("://")[0] not in environ.Env.EMAIL_SCHEMES:
            raise ValueError
        environ.Env.email_url_config(url)
        return url

    @field_validator("TRAJSITE_MAIL_FROM")
    @classmethod
    def _a_sender_that_servers_take(cls, sender: str, info: ValidationInfo) -> str:
        if sender:
            sanitize_address(sender, "utf-8")
            return sender
        host = urlsplit(info.data.get("TRAJSITE_URL", "")).hostname
        url = info.data.get("EMAIL_URL", "")
        login = unquote(urlsplit(url).username or "")
        own = f"trajsite@{host}"
        # Mail servers refuse a sender at an IP address, or at a name with no domain.
        for address in (own, login):
            if re.fullmatch(r"[\w.+-]+@[\w.-]+\.[a-zA-Z][\w-]+", address):
                return f"Trajsite <{address}>"
        if url.startswith("smtp"):
            raise ValueError
        return "Trajsite <trajsite@localhost>"

    @field_validator("REDIS_URL")
    @classmethod
    def _the_same_for_every_client(cls, url: str) -> str:
        CeleryBroker.from_redis_url(url)
        return url

    @classmethod
    def read(cls) -> Self:
        """Ends the process with a hint for each bad setting. Values may be secret, so none is shown."""
        # Compose passes an unset variable on as an empty one, which only for tiles has a meaning.
        given = {name: value for name, value in os.environ.items() if value or name == "TRAJSITE_TILES"}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            names = dict.fromkeys(str(fault["loc"][0]) for fault in error.errors())
            sys.exit("\n".join(f"{name} must be {cls.model_fields[name].description}." for name in names))
