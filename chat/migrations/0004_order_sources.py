from typing import Any

from django.db import migrations, models
from django.db.models import F, Q

BATCH = 500


def name_sources(apps: Any, schema_editor: Any) -> None:
    """Shipments stay without a source until a file lists them again."""
    database = schema_editor.connection.alias
    orders = apps.get_model("chat", "Order").objects.using(database)
    imports = apps.get_model("chat", "OrderImport").objects.using(database)

    # A file that created no order, and is no order's export, may have been a carrier's.
    exports = orders.exclude(last_export=None).values("last_export")
    imports.filter(created=0).exclude(pk__in=exports).update(source="file")

    # Staff or a lesser file spoke last, so a blank in the shop's next export must erase none of these.
    fields = ["currency", "eta", "refunded", "total"]
    edited = orders.filter(Q(last_export=None) | Q(stated_at__gt=F("last_export__finished_at")))
    ids = list(edited.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        batch = list(orders.filter(pk__in=ids[start : start + BATCH]))
        for order in batch:
            given = [name for name in fields if getattr(order, name) not in (None, "")]
            order.other_sources = {"staff": {"at": order.stated_at.isoformat(), "fields": given}}
        orders.bulk_update(batch, ["other_sources"])


class Migration(migrations.Migration):

    dependencies = [
        ('chat', '0003_proven_addresses'),
    ]
    operations = [
        migrations.AddField(
            model_name='order',
            name='other_sources',
            field=models.JSONField(db_default={}, default=dict, editable=False),
        ),
        migrations.AddField(
            model_name='orderimport',
            name='digest',
            field=models.CharField(db_default='', default='', editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name='orderimport',
            name='skipped',
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name='orderimport',
            name='source',
            field=models.CharField(db_default='shop', default='shop', max_length=20),
        ),
        migrations.AddField(
            model_name='orderitem',
            name='added_by_staff',
            field=models.BooleanField(db_default=False, default=False, editable=False),
        ),
        migrations.AddField(
            model_name='shipment',
            name='sources',
            field=models.CharField(db_default='', default='', editable=False, max_length=100),
        ),
        migrations.RunPython(name_sources, migrations.RunPython.noop),
        migrations.RemoveField(model_name="order", name="last_export"),
        migrations.RemoveField(model_name="orderimport", name="newest_date"),
    ]
