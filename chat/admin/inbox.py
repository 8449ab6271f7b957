from django.contrib import admin

from chat.models import Case

admin.site.register(Case)
