"""Switches OpenTelemetry on when the standard variables ask for it."""

import os

from django.core.exceptions import ImproperlyConfigured


def configure() -> None:
    wanted = any(
        name.startswith("OTEL_") and name.endswith(("_ENDPOINT", "_EXPORTER")) and value not in ("", "none")
        for name, value in os.environ.items()
    )
    if not wanted or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return
    try:
        from opentelemetry.distro import OpenTelemetryConfigurator
    except ImportError:
        raise ImproperlyConfigured("OTEL_* is set, which needs the extra: install orderline[otel].") from None
    os.environ.setdefault("OTEL_SERVICE_NAME", "orderline")
    os.environ.setdefault("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
    for signal in ("TRACES", "METRICS"):
        if os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT") or os.environ.get(
            f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT"
        ):
            os.environ.setdefault(f"OTEL_{signal}_EXPORTER", "otlp")
    OpenTelemetryConfigurator().configure()
