"""What a live shop needs. Each check says what it found, or raises CommandError with the cure."""

import asyncio
import secrets

from django.contrib.auth.models import User
from django.core import checks
from django.core.cache import cache
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from chat import mail
from chat.claude_check import check_claude
from chat.conf import conf
from chat.help import loading
from chat.models import Article, Order
from chat.orders import gateway, sample


def public_url() -> str:
    if not conf().public_url.startswith("https://"):
        raise CommandError(
            "Set CHAT_PUBLIC_URL to the https address that customers will use, such as "
            "https://support.example.com. docs/deploy.md has a proxy that serves it."
        )
    for warning in checks.run_checks(tags=[checks.Tags.security], include_deployment_checks=True):
        if not warning.is_silenced():
            raise CommandError(warning.msg)
    return conf().public_url


def database() -> str:
    try:
        # Not through the pool, which would retry for ten seconds and then hide the cause.
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except connection.Database.OperationalError as error:  # type: ignore[attr-defined]
        raise CommandError(f"The database cannot be reached: {error}\nCheck DATABASE_URL.") from None
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise CommandError("The database has unapplied migrations. Run `orderline migrate` first.")
    return f"{connection.display_name}, migrated"


def redis() -> str:
    from redis import RedisError

    try:
        cache.set(f"check-{secrets.token_hex(8)}", True, timeout=1)
    except RedisError as error:
        raise CommandError(
            f"Redis cannot be written to: {str(error).rstrip('.')}. Check REDIS_URL."
        ) from None
    return "answers"


def claude() -> str:
    report = asyncio.run(check_claude())
    if report.simulated:
        raise CommandError(
            "The simulator answers, not Claude. Remove ANTHROPIC_BASE_URL and set your ANTHROPIC_API_KEY."
        )
    if report.problem:
        raise CommandError(report.problem)
    return f"{report.calls[0].model} streams and calls tools"


def outgoing_mail(recipient: str | None) -> str:
    if not mail.is_configured():
        raise CommandError(
            "Customers get no sign-in codes and staff no alerts. Set EMAIL_URL, such as "
            "smtp+tls://user:password@mail.example.com:587."
        )
    recipients = [recipient] if recipient else list(filter(None, mail.staff_addresses()))
    if not recipients:
        raise CommandError("Staff have no address. Set CHAT_STAFF_EMAILS, or give a superuser one.")
    try:
        mail.send(recipients, "Orderline can send mail", "This is the test from `orderline check_live`.")
    except (OSError, ValueError) as error:
        raise CommandError(
            f"The test mail was not sent: {mail.cause_of(error)}. Check EMAIL_URL and DEFAULT_FROM_EMAIL."
        ) from None
    return f"the server took a test mail for {', '.join(recipients)}; see that it arrives"


def staff() -> str:
    count = sum(user.has_usable_password() for user in User.objects.filter(is_staff=True, is_active=True))
    if not count:
        raise CommandError("Nobody can sign in to the admin. Run `orderline createsuperuser`.")
    return f"{count} can sign in"


def orders() -> str:
    if not gateway.uses_our_tables():
        return f"read from {conf().order_source}"
    cure = "Run `orderline import_orders FILE`, or upload an export in the admin."
    stored = Order.objects.all()  # noqa: TID251
    if not stored.exists():
        raise CommandError(f"There are none. {cure}")
    samples = [one.number for one in sample.SAMPLES]
    real = stored.exclude(number__in=samples, email__endswith="@example.com")
    if not real.exists():
        raise CommandError(f"There are only the samples. {cure}")
    if not (owned := real.exclude(customer=None).count()):
        raise CommandError("None belongs to a customer. Import a file that has their email addresses.")
    return f"{owned:,} with a customer"


def articles() -> str:
    cure = "Run `orderline load_articles FOLDER`, or write and publish them in the admin."
    if not (published := list(Article.objects.published())):
        raise CommandError(f"None is published. {cure}")
    samples = {path.stem: path.read_text("utf-8") for path in loading.SAMPLES.glob("*.md")}
    if made_up := [one.slug for one in published if one.slug in samples and one.body in samples[one.slug]]:
        raise CommandError(
            f"The assistant would quote made-up policies from the samples {', '.join(sorted(made_up))}. "
            "Edit or unpublish them in the admin."
        )
    return f"{len(published):,} published"
