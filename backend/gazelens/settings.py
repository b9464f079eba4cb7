"""Settings, read from GAZELENS_* environment variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    """One installation's settings, and the folders under its home."""

    model_config = SettingsConfigDict(env_prefix="GAZELENS_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("gazelens", appauthor=False))
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    lease_seconds: float = Field(30, ge=3, le=3600)
    turn_seconds: float = Field(60, ge=1, le=10**7)
    log_to: Literal["file", "stderr"] = "file"
    device: str = "auto"
    # A package name or a folder. No spaCy model runs unless it is named here: HanTa tags English.
    spacy_model: str | None = None
    github_mirror: str = "https://raw.githubusercontent.com"

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @property
    def downloads(self) -> Path:
        return self.home / "downloads"

    @property
    def originals(self) -> Path:
        """Uploaded files as they came, in a folder for each import."""
        return self.home / "originals"

    @property
    def uploads(self) -> Path:
        """Files that wait for the user to confirm their import."""
        return self.home / "uploads"

    @property
    def models(self) -> Path:
        """A model's folder in here is named models/NAME."""
        return self.home / "models"

    @property
    def vectors(self) -> Path:
        """A file of word vectors in here is named vectors/NAME."""
        return self.home / "vectors"

    @property
    def training(self) -> Path:
        """The checkpoints of unfinished training, in a folder for each job."""
        return self.home / "training"

    @property
    def transfers(self) -> Path:
        """The scratch folders of backups and restores that are under way."""
        return self.home / "transfers"

    def as_environment(self) -> dict[str, str]:
        """The variables that give another process these settings."""
        return {
            f"GAZELENS_{name.upper()}": "" if value is None else str(value) for name, value in self
        }
