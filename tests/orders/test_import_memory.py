from chat.orders.importing import ImportOptions
from chat.orders.importing.files import apply_import, plan_import


def test_a_plan_holds_what_repeats_once_and_no_lines_that_stay_as_they_are(db, tmp_path):
    def plan(status):
        item = "name:Mug|quantity:{}|total:{}"
        rows = [f"{n},kim@shop.test,{status},{item.format(n // 2 + 1, 5 * (n // 2 + 1))}" for n in range(3)]
        path = tmp_path / f"{status}.csv"
        path.write_text("\n".join(["order_number,billing_email,status,line_item_1", *rows, ""]))
        return plan_import(path, ImportOptions())

    new = plan("processing")
    one, same, double = (change.order.items[0] for change in new.plan.created)
    assert one is same
    assert one.unit_price is double.unit_price
    apply_import(new, "new.csv")
    first, second, _ = plan("completed").plan.updated
    assert first.order.items == []
    assert first.order.email is second.order.email
    assert first.fields is second.fields
