"""One conversation in which a customer, the staff and the server do random things in quick succession."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings

from chat import handoff
from chat.conf import conf
from chat.models import Turn
from tests.engine.interleaving import readers

STEPS = 30
NOTE = "For staff only"
# Her own, a number that counts only because it is hers, and one that does not exist.
ORDERS = ["", "", " About A-1042.", " About A1042 and order 999."]


def change_setting(name, value):
    """The `settings` fixture would nest one override per change, thousands deep in a long run."""
    setattr(settings, name, value)
    conf.cache_clear()


class Visit:
    def __init__(self, random, server, api, agent, counts):
        self.random, self.server, self.api, self.counts = random, server, api, counts
        self.agent = agent
        self.sent = {}
        self.staff_replies = []
        # None unless staff have the case.
        self._turns_at_claim = None
        self.pages = []
        self._threads = ThreadPoolExecutor(STEPS)
        self._readers = []

    def play(self):
        """Gives what each API client saw."""
        self.api.new_conversation()
        change_setting("CHAT_CONTEXT_TOKENS", self.random.choice([100, 600, 60_000]))
        weights = {
            self.send: 56,
            self.repeat: 6,
            self.follow: 8,
            self.stop: 6,
            self.try_again: 12,
            self.open_page: 5,
            self.leave_page: 4,
            self.restart: 3,
            self.ask_for_a_person: 6,
            self.withdraw: 4,
            self.claim: 4,
            self.staff_reply: 8,
            self.resolve: 3,
        }
        with self._threads:
            for _ in range(STEPS):
                # A long spell with staff would leave the assistant little to do.
                weights[self.resolve] = 3 if self._turns_at_claim is None else 40
                [step] = self.random.choices(list(weights), list(weights.values()))
                self.counts[step.__name__] += 1
                step()
                self._pause()
        self._end_silence()
        return [seen for reader in self._readers if (seen := reader.result())]

    def _pause(self):
        """Not a wait for anything: it moves the next step to another moment of the running turn."""
        time.sleep(self.random.choice([0, 0.005, 0.02, 0.04, 0.08]))

    def _read(self, reader, *details):
        self._readers.append(self._threads.submit(reader, self.api, *details))

    def _hang_ups(self):
        return self.random.choices([1, 2, 3], k=self.random.randint(0, 2))

    def _call(self, request):
        # A pooled connection may have died with the last restart.
        return readers.until_it_gets_through(request)

    def send(self):
        client_id = f"m{len(self.sent)}"
        more = self.random.choice(ORDERS) + " Why?" * self.random.choice([0, 3, 60])
        self.sent[client_id] = f"Question {client_id}.{more}"
        self._deliver(client_id)

    def repeat(self):
        if self.sent:
            self._deliver(self.random.choice(list(self.sent)[-3:]))

    def _deliver(self, client_id):
        text = self.sent[client_id]
        match self.random.choice(["events", "events", "json", "array", "async", "walk away", "page", "page"]):
            case "events":
                connect = partial(self.api.stream, text, client_id=client_id)
                self._read(readers.as_events, connect, self._hang_ups())
            case "json":
                self._read(readers.as_json, text, client_id)
            case "array":
                self._read(readers.as_array, text, client_id)
            case "walk away":
                self._read(readers.walk_away, text, client_id)
            case "page" if self.pages:
                assert self._on_page(text=text, client_id=client_id) == {"client_id": client_id}
            case _:
                self._call(lambda: self.api.send_async(text, client_id=client_id))

    def _on_page(self, **fields):
        page = self.random.choice(self.pages)
        return self._call(lambda: page.act(fields))

    def follow(self):
        self._read(readers.as_events, self.api.follow, self._hang_ups())

    def stop(self):
        if self.pages:
            assert "error" not in self._on_page(action="stop")
        else:
            self._call(self.api.stop)

    def try_again(self):
        if self.pages:
            refusal = self._on_page(action="retry").get("error")
            assert refusal is None or refusal["code"] in ("nothing_to_retry", "with_staff")
        else:
            post = partial(self.api.http.post, self.api.path("retry/"), headers={"Prefer": "respond-async"})
            assert self._call(post).status_code in (202, 409)

    def ask_for_a_person(self):
        status = self._call(partial(self.api.http.post, self.api.path("handoff/"))).json()["status"]
        assert status == ("waiting" if self._turns_at_claim is None else "with_staff")

    def withdraw(self):
        response = self._call(partial(self.api.http.delete, self.api.path("handoff/")))
        assert response.status_code == (200 if self._turns_at_claim is None else 409)

    def claim(self):
        handoff.claim(self.agent, self.api.id)
        self._begin_silence()

    def staff_reply(self):
        self.staff_replies.append(f"Staff reply {len(self.staff_replies)}.")
        handoff.reply(self.agent, self.api.id, self.staff_replies[-1])
        self._begin_silence()
        handoff.add_note(self.agent, self.api.id, NOTE)

    def resolve(self):
        self._end_silence()
        handoff.resolve(self.agent, self.api.id)

    def _turns(self):
        return set(Turn.objects.filter(conversation=self.api.id).values_list("pk", flat=True))

    def _begin_silence(self):
        if self._turns_at_claim is None:
            self._turns_at_claim = self._turns()
            assert not Turn.objects.unfinished().filter(stop_requested=False).exists()

    def _end_silence(self):
        if self._turns_at_claim is not None:
            assert self._turns() == self._turns_at_claim
            self._turns_at_claim = None

    def open_page(self):
        self.pages.append(self._call(partial(self.api.page, self.random.choice(["socket", "stream"]))))

    def leave_page(self):
        if self.pages:
            page = self.pages.pop(0)
            self._call(self.random.choice([page.drop, page.close_tab]))

    def restart(self):
        # The new process has another system prompt, which no stored thinking was signed for.
        self.server.crash(partial(change_setting, "CHAT_SHOP_NAME", f"Shop {self.counts['restart']}"))
        dropped, self.pages = self.pages, []
        for page in dropped:
            page.drop()
            self.open_page()
