import uuid

from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models


class Member(AbstractBaseUser, PermissionsMixin):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    address = models.EmailField(unique=True)
    is_staff = models.BooleanField(default=False)
    credit = models.DecimalField(max_digits=6, decimal_places=2, default=0)

    USERNAME_FIELD = EMAIL_FIELD = "address"
    objects = BaseUserManager()


class Purchase(models.Model):
    reference = models.CharField(max_length=20, unique=True)
    buyer = models.ForeignKey(Member, models.CASCADE, null=True)
    product = models.CharField(max_length=100)
    sent = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self):
        return self.reference
