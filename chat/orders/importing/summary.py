from chat.orders.importing.files import FileImport
from chat.orders.importing.options import quoted


def summarise(job: FileImport) -> list[str]:
    """The counts, then a line for each thing that the operator may not expect."""
    plan = job.plan
    return [
        f"Orders: {len(plan.created):,} created, {len(plan.updated):,} updated, "
        f"{plan.unchanged:,} unchanged. New customers: {len(plan.new_accounts):,}.",
        *remarks(job),
    ]


def remarks(job: FileImport) -> list[str]:
    plan = job.plan
    lines = listed(
        {
            "Without an owner, as the email is blank": plan.ownerless,
            "Without an owner until the account verifies its address": plan.unverified,
            "Moved to another customer": plan.moved,
            "No longer shipped": plan.unshipped,
            "Lost items that the file no longer lists": plan.lost_items,
            "Lost tracking numbers that the file no longer lists": plan.lost_tracking,
            **job.skipped(),
            "Ignored columns": job.file.ignored_columns,
        }
    )
    if job.is_copy:
        lines.append("This is a copy of an earlier file, so it counts as no newer than that one.")
    return lines


def listed(notes: dict[str, list[str]]) -> list[str]:
    lines = []
    for note, names in notes.items():
        if names:
            examples = ", ".join(map(quoted, names[:10])) + (", ..." if len(names) > 10 else "")
            lines.append(f"{note}: {len(names):,} ({examples})")
    return lines
