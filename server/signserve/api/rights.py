"""What a caller may do with each vocabulary."""

from collections.abc import Collection
from dataclasses import dataclass

from signserve.errors import SignserveError
from signserve.schemas import Access
from signserve.vocabulary.store import no_vocabulary


@dataclass(frozen=True)
class Rights:
    """The key's, or a token's. A token with no `vocabularies` is a plain one, which recognises with any.

    `refusal` replaces `needs_key` for a caller whom a key would not help.
    """

    is_key: bool = False
    vocabularies: tuple[str, ...] | None = None
    teach: tuple[str, ...] = ()
    refusal: SignserveError | None = None

    @property
    def readable(self) -> Collection[str] | None:
        """The vocabularies whose recordings it may read. None is all."""
        return None if self.is_key else self.vocabularies or ()

    @property
    def teaches_any(self) -> bool:
        return self.is_key or bool(self.teach)

    def description(self) -> Access:
        vocabularies = None if self.vocabularies is None else list(self.vocabularies)
        return Access(key=self.is_key, vocabularies=vocabularies, teach=list(self.teach))

    def sees(self, name: str, shipped: Collection[str]) -> bool:
        return self.vocabularies is None or name in self.vocabularies or name in shipped

    def require_sight(self, name: str | None, shipped: Collection[str]) -> None:
        """Another user's vocabulary is answered as one that is not there."""
        if name and not self.sees(name, shipped):
            raise no_vocabulary(name)

    def require_key(self) -> None:
        self._require(self.is_key, "A token cannot do this. It needs the API key itself.")

    def require_recordings(self, name: str) -> None:
        may_read = self.readable is None or name in self.readable
        self._require(may_read, "Recordings need the API key, or a token that was made for their vocabulary.")

    def require_teaching(self, name: str | None) -> None:
        may_teach = self.is_key or name in self.teach
        self._require(may_teach, "Teaching needs the API key, or a token that was made to teach this vocabulary.")

    def _require(self, is_allowed: bool, message: str) -> None:
        if not is_allowed:
            raise self.refusal or SignserveError("needs_key", message, 403)
