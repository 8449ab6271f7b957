"""Which account a proven address opens.

The account's own email field is asked at each sign-in. No link is stored, so none can outlast a correction.
"""

import logging

from django.contrib.auth.models import User

logger = logging.getLogger(__name__)


def customer_with(email: str) -> User | None:
    # Staff can read every customer's data, so a mailbox or a provider's word is not enough for them.
    customers = User.objects.filter(is_active=True, is_staff=False, is_superuser=False)
    address = email.lower()
    # PostgreSQL ignores case so broadly that a dotless i would match an i.
    found = [user for user in customers.filter(email__iexact=address) if user.email.lower() == address]
    if len(found) > 1:
        ids = sorted(user.pk for user in found)
        logger.warning("Users %s share an address, so none was signed in. Deactivate all but one.", ids)
    return found[0] if address and len(found) == 1 else None
