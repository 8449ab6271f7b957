import socket

from chat.models import Mail
from chatsite.management.serving import EXIT_SECONDS
from tests.support.server import shared_database
from tests.support.waiting import PATIENCE


def test_sigterm_does_not_wait_for_a_mail_server_that_hangs(start, transactional_db, claude, settings):
    Mail.objects.create(recipient="sam@example.com", subject="News", body="Text")
    with socket.create_server(("127.0.0.1", 0)) as hanging:
        hanging.settimeout(PATIENCE)
        env = shared_database() | {"EMAIL_URL": f"smtp://127.0.0.1:{hanging.getsockname()[1]}"}
        server = start("serve", env=env)
        with hanging.accept()[0]:
            server.process.terminate()
            assert server.process.wait((EXIT_SECONDS + settings.EMAIL_TIMEOUT) / 2) == 0
    assert Mail.objects.get().attempts == 1
