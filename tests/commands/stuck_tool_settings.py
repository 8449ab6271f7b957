"""Settings for a server process in which get_order never returns."""

import threading

from django.db.backends.signals import connection_created

from chatsite.settings import *  # noqa: F403


def _hang_lookups(**kwargs):
    from chat.orders import lookup

    lookup.matching_numbers = lambda customer, typed: threading.Event().wait()


# Models cannot be imported while settings load.
connection_created.connect(_hang_lookups)
