"""The tables of users, their credentials, and the models that they may load."""

from datetime import datetime

from sqlalchemy import String
from sqlalchemy.orm import Mapped, mapped_column

from gazelens.store.schema.base import Base, id_column, now, parent_column


class UserRow(Base):
    """Never deleted, only disabled, so that what they own keeps its owner."""

    __tablename__ = "users"
    id: Mapped[str] = id_column()
    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str]
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)


class CredentialRow(Base):
    """A browser's sign-in or an API token. Only a digest of its secret is kept."""

    __tablename__ = "credentials"
    id: Mapped[str] = id_column()
    user_id: Mapped[str] = parent_column("users")
    kind: Mapped[str]  # "browser" or "token"
    digest: Mapped[str] = mapped_column(String(64), unique=True)
    label: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]


class AttemptRow(Base):
    """A recent attempt to sign in that has not succeeded. These are counted to limit guessing."""

    __tablename__ = "attempts"
    id: Mapped[str] = id_column()
    name: Mapped[str]
    address: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)


class AllowedModelRow(Base):
    """A pattern for the names of models. While this table is empty, any model may load."""

    __tablename__ = "allowed_models"
    pattern: Mapped[str] = mapped_column(primary_key=True)
