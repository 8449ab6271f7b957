import io

import pytest
from django.core.management import CommandError, call_command
from django.db.migrations.recorder import MigrationRecorder

from chat.help.loading import load_samples
from chat.models import Article, Order
from chat.orders.sample import seed
from chat.simulator import HttpError, Reply, ToolUse
from tests.support.ports import free_port

pytestmark = pytest.mark.django_db(transaction=True)


def missing(*arguments):
    """What the command says is missing, by name. It must fail if and only if anything is."""
    output, failed = io.StringIO(), False
    try:
        call_command("check_live", *arguments, stdout=output)
    except CommandError:
        failed = True
    lines = [line for line in output.getvalue().splitlines() if line.startswith("MISSING")]
    assert failed == bool(lines)
    return {line[9:21].strip(): line[21:] for line in lines}


@pytest.fixture
def ready(settings, claude, mailbox, sam, dana):
    settings.CHAT_PUBLIC_URL = "https://support.shop.test"
    settings.SECURE_SSL_REDIRECT = settings.SESSION_COOKIE_SECURE = settings.CSRF_COOKIE_SECURE = True
    Article.objects.create(title="Returns", slug="returns", body="Within a week.", published=True)
    # With ids like Claude's, the simulator passes for it.
    lookup = ToolUse("get_order", {"order_id": "T-1001"})
    claude.script(Reply(lookup, id="msg_01"), Reply("It is on hand.", id="msg_02"))


def test_an_empty_shop_is_told_each_cure(settings, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    cures = {
        "Public URL": "CHAT_PUBLIC_URL",
        "Claude": "ANTHROPIC_API_KEY",
        "Staff": "createsuperuser",
        "Mail": "EMAIL_URL",
        "Orders": "import_orders",
        "Articles": "load_articles",
    }
    assert {name: cures[name] in text for name, text in missing().items()} == dict.fromkeys(cures, True)


@pytest.mark.parametrize("recipient", [None, "me@example.com"])
def test_a_ready_shop_passes_and_gets_the_test_mail(ready, mailbox, sam, recipient):
    assert missing(*(["--mail-to", recipient] if recipient else [])) == {}
    assert [message["To"] for message in mailbox.received] == [recipient or sam.email]


def test_what_is_set_but_does_not_work_is_missing(ready, settings, claude, mailbox):
    claude.reset()
    claude.script(HttpError(401))
    mailbox.refusing = True
    settings.SECRET_KEY = "short"
    Order.objects.update(customer=None)
    url = f"redis://:s3cret@127.0.0.1:{free_port()}"
    settings.CHANNEL_LAYERS = {"chat": {}}
    settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": url}}
    found = missing()
    assert list(found) == ["Public URL", "Redis", "Claude", "Mail", "Orders"]
    assert "SECRET_KEY" in found["Public URL"] and "451" in found["Mail"] and "s3cret" not in found["Redis"]


def test_the_simulator_is_not_claude(ready, claude):
    claude.reset()
    assert "simulator" in missing()["Claude"]


def test_samples_do_not_count(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    seed()
    load_samples()
    found = missing()
    assert "only the samples" in found["Orders"]
    assert "payment, returns, shipping" in found["Articles"]


def test_nothing_is_billed_or_sent_before_the_migrations(ready, claude, mailbox, monkeypatch):
    monkeypatch.setattr(MigrationRecorder, "applied_migrations", lambda self: {})
    assert "orderline migrate" in missing()["Database"]
    assert not claude.calls and not mailbox.received
