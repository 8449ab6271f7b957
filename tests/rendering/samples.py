"""Replies to stream."""

REPLY = """## Your order

Good news: **order A-1042** has *shipped*, for $19.99 & `List<String>`. See [the tracking page](https://carrier.test/t?a=1&b=2) or https://shop.test/help today.
It takes ~2 days (~48 h).

1. **Pack** the item
   - keep the label
   - add the receipt
2. Hand it in

| Item | Price |
|:--|--:|
| Blue **mug** | $4.50 |
| 茶杯 | $19.99 |

> Returns are free
> for thirty days.

```python
def total(*prices):

    return sum(prices) < 100
```

---

שלום, ההזמנה נשלחה. 订单**已发货。**请稍等
"""  # noqa: E501

# A beginning, and a part to repeat.
LONG_BLOCKS = {
    "plain paragraph": ("", "Your parcel left the warehouse this morning, and is on its way. "),
    "rich paragraph": ("", "Your **blue mug** is `A_1` on [this page](https://shop.test/a), *we think*. "),
    "chinese paragraph": ("", "您的订单**已发货**，预计两天内送达。"),
    "lines": ("", "One more line of the address\n"),
    "paragraphs": ("", "Your parcel left the **warehouse** this morning.\n\n"),
    "list": ("", "- **Blue mug**, two of them, sent on Monday\n"),
    "spaced list": ("", "1. Blue mug, two of them, sent on Monday\n\n"),
    "nested list": ("- Parcel\n", "  - Blue mug, two of them\n    - sent on Monday\n"),
    "quote": ("", "> Returns are free for thirty days.\n>\n"),
    "table": ("| Item | Count | Price |\n|---|:-:|--:|\n", "| Blue **mug** | 2 | $4.50 |\n"),
    "bare table": ("Item | Count | Price\n---|---|---\n", "Blue mug | 2 | $4.50\n"),
    "code": ("```python\n", "if a[0] < b * 2:\n    print(`a`, _b)\n\n"),
    "code in a list": ("1. Run:\n   ```\n", "   print(a < b)\n"),
    "indented code": ("", "    total = total + price\n"),
}
CHARACTERS_PER_TOKEN = 4


def long_reply(start, part, tokens):
    return start + part * (tokens * CHARACTERS_PER_TOKEN // len(part))
