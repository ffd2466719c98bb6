from datetime import timedelta

from django.contrib.auth.models import User
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from webapp.accounts.models import ApiToken, digest_of

# Polling should not cost a write each time.
USE_NOTED_EVERY = timedelta(minutes=10)


class PersonalToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        rows = ApiToken.objects.filter(digest=digest_of(token.strip()), owner__is_active=True)
        found = rows.select_related("owner").first()
        if not found:
            return None
        if not found.last_used or timezone.now() - found.last_used > USE_NOTED_EVERY:
            rows.update(last_used=timezone.now())
        # The access helper reads the user from here, as it does for pages.
        request.user = found.owner
        return found.owner
