"""Every option of the server. Each is also a `SIGNSERVE_*` variable."""

from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from signserve.bundles.bundle import DEFAULT_MODEL, DEFAULT_SPELLER, DEFAULT_TAGGER
from signserve.errors import SignserveError, explain
from signserve.jsontext import DEFAULT_DEPTH
from signserve.runtime.providers import Device, RecogniserDevice
from signserve.tracking.extractors import ExtractorName

DEFAULT_PORT = 8000


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SIGNSERVE_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    model: Annotated[list[str], NoDecode] = Field([DEFAULT_MODEL], min_length=1)
    speller: str = DEFAULT_SPELLER
    tagger: str = DEFAULT_TAGGER
    device: Device = "auto"
    recogniser_device: RecogniserDevice = "auto"
    extractor: ExtractorName = "onnx"
    data_dir: Path = Field(default_factory=lambda: user_data_path("signserve"))
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("signserve"))
    networks: Path | None = None

    api_key: Annotated[list[Annotated[SecretStr, Field(min_length=1)]], NoDecode] = []
    no_auth: bool = False
    token_seconds: float = Field(300, gt=0, le=86400)
    allow_origin: Annotated[list[str], NoDecode] = []
    tls_cert: Path | None = None
    tls_key: Path | None = None

    workers: int = Field(1, ge=0)
    threads: int | None = Field(None, gt=0)
    batch_wait_ms: float | None = Field(None, ge=0, le=1000)  # by default it depends on the kind of frame
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_upload_bytes: int = Field(2 << 30, gt=0)
    max_json_bytes: int | None = Field(None, gt=0)  # by default it depends on the format
    max_json_depth: int = Field(DEFAULT_DEPTH, ge=5, le=200)
    max_clip_seconds: float = Field(120, gt=0)
    max_recording_seconds: float = Field(4 * 3600, gt=0)
    max_pixels: int = Field(4096 * 4096, gt=0)
    max_frame_bytes: int = Field(4 << 20, gt=0)
    max_streams: int = Field(256, gt=0)
    max_queued_requests: int = Field(64, gt=0)
    max_idle_seconds: float = Field(120, gt=0)
    max_examples: int = Field(5000, gt=0)
    quota_examples: int = Field(300, gt=0)
    quota_bytes: int = Field(64 << 20, gt=0)
    max_hang_seconds: float = Field(60, ge=1)

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: Any) -> Any:
        """Kubernetes sets SIGNSERVE_PORT=tcp://ADDRESS:PORT in every pod beside a Service named signserve."""
        return DEFAULT_PORT if isinstance(value, str) and value.startswith("tcp://") else value

    @field_validator("model", "api_key", "allow_origin", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return [name.strip() for name in value.split(",")] if isinstance(value, str) else value

    @field_validator("allow_origin")
    @classmethod
    def _as_browsers_write_them(cls, origins: list[str]) -> list[str]:
        return [origin.lower().rstrip("/") for origin in origins]


def load_settings(**given: Any) -> Settings:
    """An option that is None, or an empty list, falls back to its variable and then to its default."""
    try:
        return Settings(**{name: value for name, value in given.items() if value not in (None, [], ())})
    except ValidationError as error:
        raise SignserveError(
            "bad_setting", f"Check the flags and SIGNSERVE_* variables. {explain(error.errors())}."
        ) from error
