"""Settings of the demo: its own data folder, and none of a real shop's services."""

import os

from chatsite.environment import data_dir, private_dir

for name in ("DATABASE_URL", "REDIS_URL", "CHAT_PUBLIC_URL", "EMAIL_URL", "SECRET_KEY", "CHAT_ORDER_SOURCE"):
    os.environ.pop(name, None)
os.environ.update(OIDC_URL="", OIDC_CLIENT_ID="", OIDC_CLIENT_SECRET="")
# A subprocess inherits the environment, in which the folder is the demo's already.
if os.environ.get("ORDERLINE_DEMO_DIR") != str(data_dir()):
    os.environ["CHAT_DATA_DIR"] = str(private_dir(data_dir()) / "demo")
    os.environ["ORDERLINE_DEMO_DIR"] = str(data_dir())

from chatsite.settings import *  # noqa: E402, F403

# The demo command refuses to run under any other settings. It also prints sign-in codes.
IS_DEMO = True
