"""A save or a click acts only on what its user saw.

A page carries a fingerprint of what it shows, and sends it back. Whatever writes compares it with that of the
stored row, under the row's lock and in the transaction that writes. A fingerprint is made from the values
themselves, so it does not matter what changed them. It is no secret and grants nothing.
"""

import hashlib
import json


def fingerprint(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()[:12]
