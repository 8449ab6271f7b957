import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('chat', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='toolcall',
            name='late_result',
            field=models.TextField(blank=True, help_text='What the tool gave after the reply had stopped waiting for it.', null=True),
        ),
        migrations.AlterField(
            model_name='toolcall',
            name='outcome',
            field=models.CharField(choices=[('running', 'Running'), ('ok', 'OK'), ('not_found', 'Not Found'), ('not_yours', "Someone else's order"), ('ambiguous', 'Ambiguous'), ('invalid', 'Invalid arguments'), ('declined', 'Declined'), ('unknown_tool', 'Unknown Tool'), ('error', 'Error'), ('interrupted', 'Interrupted'), ('timed_out', 'Timed out, outcome unknown')], default='running', max_length=12),
        ),
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(blank=True, max_length=100)),
                ('subject', models.CharField(max_length=200)),
                ('body', models.TextField(blank=True)),
                ('path', models.CharField(blank=True, max_length=200)),
                ('permission', models.CharField(blank=True, max_length=100)),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'default_permissions': ('view', 'delete'),
                'constraints': [models.UniqueConstraint(condition=models.Q(('key', ''), _negated=True), fields=('key',), name='chat_one_alert_per_key')],
            },
        ),
    ]
