"""A contract test for a shop's own order source. docs/embed.md shows how to use it."""

from typing import TYPE_CHECKING
from unittest import TestCase

from chat.orders import gateway
from chat.orders.source import Customer, OrderData, OrderSource

_Base = TestCase if TYPE_CHECKING else object


class OrderSourceContract(_Base):  # type: ignore[misc,valid-type]
    """Mix it into a `django.test.TestCase`, and write `make_customer` and `make_order`."""

    def make_customer(self, email: str, *, is_staff: bool) -> Customer:
        """Store a user. With `is_staff`, give them every right that your shop knows."""
        raise NotImplementedError

    def make_order(self, customer: Customer | None, number: str) -> str:
        """Store an order, newer than the last, and give its number: `number`, unless you choose your own.

        None stands for a guest. Where every order has an account, give it to a new one.
        """
        raise NotImplementedError

    def make_source(self) -> OrderSource:
        return gateway.source()

    def setUp(self) -> None:
        super().setUp()
        self.source = self.make_source()
        self.customer = self.make_customer("dana@example.com", is_staff=False)
        # The address and the numbers hold the customer's, which catches a match on part of either.
        self.other = self.make_customer("jordana@example.com", is_staff=False)
        self.own = [self.make_order(self.customer, number) for number in ("71042", "71043")][::-1]
        self.foreign = [self.make_order(self.other, number) for number in ("171042", "710420")][::-1]
        self.guest = self.make_order(None, "71044")
        self.every = [*self.own, *self.foreign, self.guest]

    def _fetched(self, customer: Customer, numbers: list[str]) -> list[str]:
        orders = list(self.source.orders(customer, numbers))
        for order in orders:
            self.assertIsInstance(order, OrderData)
        return sorted(order.number for order in orders)

    def _assert_sees_only(self, customer: Customer, numbers: list[str]) -> None:
        self.assertCountEqual(self.source.numbers(customer), numbers)
        self.assertEqual(self._fetched(customer, self.every), sorted(numbers))
        for number in self.every:
            self.assertEqual(self._fetched(customer, [number]), [number] if number in numbers else [])

    def test_each_customer_sees_their_own_orders_and_no_others(self) -> None:
        # In turns, which catches a cache that forgets whose answer it holds.
        for _ in range(2):
            self._assert_sees_only(self.customer, self.own)
            self._assert_sees_only(self.other, self.foreign)

    def test_a_customer_without_orders_sees_none(self) -> None:
        self._assert_sees_only(self.make_customer("ana@example.com", is_staff=False), [])

    def test_staff_see_only_their_own_orders(self) -> None:
        self._assert_sees_only(self.make_customer("sam@example.com", is_staff=True), [])

    def test_a_missing_or_odd_number_gives_nothing_as_a_foreign_one_does(self) -> None:
        for number in (
            self.foreign[0],
            "99999999",
            "Z-0",
            "",
            "%",
            "*",
            ".*",
            "' OR '1'='1",
            "../1",
            "9" * 64,
        ):
            self.assertEqual(self._fetched(self.customer, [number]), [], number)

    def test_numbers_come_newest_first(self) -> None:
        self.assertEqual(list(self.source.numbers(self.customer)), self.own)

    def test_the_time_of_the_data_knows_its_zone(self) -> None:
        moment = self.source.as_of(self.customer)
        self.assertTrue(moment is None or moment.utcoffset() is not None)

    def test_an_own_or_missing_order_is_not_logged_as_anothers(self) -> None:
        for number in (*self.own, "99999999"):
            self.assertFalse(self.source.belongs_to_another(self.customer, number), number)
