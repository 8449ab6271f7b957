from chat.orders.importing.options import quoted
from chat.orders.importing.plan import Plan


def summarise(plan: Plan) -> list[str]:
    """The counts, then a line for each thing that the operator may not expect."""
    return [
        f"Orders: {len(plan.created):,} created, {len(plan.updated):,} updated, "
        f"{plan.unchanged:,} unchanged. New customers: {len(plan.new_accounts):,}.",
        *remarks(plan),
    ]


def remarks(plan: Plan) -> list[str]:
    lines = []
    notes = {
        "Without an owner, as the email is blank": plan.ownerless,
        "Without an owner until the account verifies its address": plan.unverified,
        "Moved to another customer": plan.moved,
        "Lost items that the file no longer lists": plan.lost_items,
        "Left alone, as what is stored is newer (--allow-rollback applies them)": plan.outdated,
        "Skipped as unknown": plan.unknown,
        **plan.barred,
        "Ignored columns": plan.file.ignored_columns,
    }
    for note, names in notes.items():
        if names:
            examples = ", ".join(map(quoted, names[:10])) + (", ..." if len(names) > 10 else "")
            lines.append(f"{note}: {len(names):,} ({examples})")
    if plan.age.behind:
        lines.append(
            "The file's dates or statuses are behind those of an earlier import, so it does not count as "
            "fresh data. If it is a new export of older orders, add --allow-rollback."
        )
    return lines
