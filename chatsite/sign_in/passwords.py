from typing import Any

from allauth.account.auth_backends import AuthenticationBackend


class PasswordBackend(AuthenticationBackend):
    """Hashes once for every attempt.

    allauth hashes once for a stranger, and two or three times for a known address, which shows in the time.
    """

    def _check_password(self, user: Any, password: str) -> Any:
        if self._did_check_password or not (user and user.has_usable_password()):
            return None
        return super()._check_password(user, password)
