from django.db import models

from chat.models.fields import OrderedJSONField


class Role(models.Model):
    """What `migrate` has done for one ready-made group, so that it does none of it twice."""

    name = models.CharField(max_length=100, primary_key=True)
    # Empty once the operator has deleted it.
    group = models.OneToOneField("auth.Group", models.SET_NULL, null=True, related_name="+")
    granted = OrderedJSONField(default=list)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
