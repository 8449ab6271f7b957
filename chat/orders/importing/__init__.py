"""Order files: table -> format -> statements, which `files` hands to the writer."""

from chat.orders.importing.options import ImportOptions, ImportRefused

__all__ = ["ImportOptions", "ImportRefused"]
