"""Migrates the database, and prints what its users see. It must run on every release alike."""

import hashlib
import io
import json
import re
import tempfile
from pathlib import Path
from zipfile import ZipFile

import django
from django.core.management import call_command
from django.test import Client


def exported(address, scratch):
    call_command("export_customer", address, path := scratch / f"{address}.zip", stdout=io.StringIO())
    with ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return {
        name: json.loads(content) if name.endswith(".json") else hashlib.sha256(content).hexdigest()
        for name, content in files.items()
    }


def signed_in(user):
    client = Client(headers={"Host": "localhost"})
    client.force_login(user)
    return client


def chats(client):
    listed = client.get("/api/conversations/").json()["conversations"]
    return [client.get(f"/api/conversations/{one['id']}/").json() for one in listed]


def read(scratch):
    from django.contrib.auth.models import User

    from chat.help.search import search
    from chat.models import Article, Conversation, Mail, Order

    call_command("migrate", verbosity=0)
    addresses = ["dana@example.com", "omar@example.com"]
    # First, because signing in changes the account.
    shown = {"exports": {address: exported(address, scratch) for address in addresses}}
    shown["chats"] = {one: chats(signed_in(User.objects.get(email=one))) for one in addresses}
    shown["articles"] = list(Article.objects.order_by("slug").values("slug", "title", "body", "published"))
    shown["help search"] = [hit.article.slug for hit in search("return policy")]
    shown["mail"] = list(Mail.objects.order_by("pk").values("recipient", "subject", "body"))

    agent = signed_in(User.objects.get(username="agent"))
    found = agent.get("/admin/chat/conversation/?q=dented").text
    shown["transcript search"] = sorted(set(re.findall(r"/conversation/([0-9a-f-]{36})/change/", found)))
    pages = [f"conversation/{pk}" for pk in Conversation.objects.order_by("pk").values_list("pk", flat=True)]
    pages += [f"order/{pk}" for pk in Order.objects.order_by("pk").values_list("pk", flat=True)]
    shown["staff pages"] = {page: agent.get(f"/admin/chat/{page}/change/").status_code for page in pages}

    rows = ["order_id,email,status", "C-3001,erased@example.com,shipped", "A-1043,dana@example.com,shipped"]
    (file := scratch / "orders.csv").write_text("\n".join(rows) + "\n")
    call_command("import_orders", file, stdout=io.StringIO(), stderr=io.StringIO())
    shown["after an import"] = sorted(Order.objects.values_list("number", "status"))
    return shown


if __name__ == "__main__":
    django.setup()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(read(Path(folder)), indent=1, ensure_ascii=False))
