"""The services of a small web shop, addressed by name. The data is made up."""

from typing import Any, Literal

from hermes_core import ToolError, tool


def _service(state: str, version: str, replicas: int, host: str, team: str, *needs: str) -> Any:
    running = {"state": state, "version": version, "replicas": replicas, "host": host}
    return running | {"team": team, "depends_on": list(needs)}


SERVICES = {
    "storefront": _service("running", "5.12.3", 6, "anton", "web", "catalog-search", "checkout"),
    "checkout": _service("running", "2.8.1", 4, "berta", "payments", "payment-gateway"),
    "payment-gateway": _service("running", "1.19.4", 3, "berta", "payments", "postgres-main"),
    "catalog-search": _service("degraded", "3.4.7", 2, "caesar", "web", "redis-cache"),
    "mail-sender": _service("crashed", "0.9.6", 1, "dora", "platform"),
    "invoice-pdf": _service("running", "4.1.2", 2, "dora", "payments", "postgres-main"),
    "redis-cache": _service("running", "7.2.5", 1, "caesar", "platform"),
    "postgres-main": _service("running", "16.3.1", 1, "emil", "data"),
    "postgres-reports": _service("running", "15.7.2", 1, "emil", "data"),
}
HOSTS = {
    "anton": {"location": "Frankfurt", "cpu_percent": 41, "free_disk_gb": 220},
    "berta": {"location": "Frankfurt", "cpu_percent": 58, "free_disk_gb": 164},
    "caesar": {"location": "Leipzig", "cpu_percent": 93, "free_disk_gb": 75},
    "dora": {"location": "Hamburg", "cpu_percent": 12, "free_disk_gb": 18},
    "emil": {"location": "Bremen", "cpu_percent": 36, "free_disk_gb": 910},
}
ON_CALL = {
    "web": {"person": "Jana Vogt", "extension": 4417},
    "payments": {"person": "Murat Aydin", "extension": 4862},
    "platform": {"person": "Silke Brandner", "extension": 4290},
    "data": {"person": "Piotr Zielinski", "extension": 4735},
}
LOGS = {
    "mail-sender": ["08:02 INFO queue has 312 mails", "08:03 FATAL SMTP login refused, code 535"],
    "catalog-search": ["09:40 WARN index rebuild is slow", "09:41 ERROR redis-cache timed out"],
}
SETTINGS = {
    "checkout": {"timeout_seconds": "45", "log_level": "info"},
    "storefront": {"session_minutes": "25", "log_level": "warning"},
    "redis-cache": {"max_memory_mb": "768"},
}


def _named(table: dict[str, Any], name: str, kind: str) -> Any:
    if name.lower() not in table:
        raise ToolError(f"unknown {kind}: {name}")
    return table[name.lower()]


@tool(read_only=True)
def list_services(state: Literal["running", "degraded", "crashed", "stopped"] | None = None) -> Any:
    """List the names of all services, or of those in one state."""
    return [name for name, service in SERVICES.items() if state in (None, service["state"])]


@tool(read_only=True)
def service_status(service: str) -> Any:
    """Get a service's state, version, replicas, host, team and dependencies."""
    return _named(SERVICES, service, "service")


@tool(read_only=True)
def read_logs(service: str) -> Any:
    """Get the latest log lines of a service."""
    _named(SERVICES, service, "service")
    return LOGS.get(service.lower(), ["09:00 INFO health check passed"])


@tool(read_only=True)
def show_config(service: str) -> Any:
    """Get the settings of a service."""
    _named(SERVICES, service, "service")
    return SETTINGS.get(service.lower(), {})


@tool(read_only=True)
def host_info(host: str) -> Any:
    """Get a host's location, CPU load and free disk space."""
    return _named(HOSTS, host, "host")


@tool(read_only=True)
def on_call(team: str) -> Any:
    """Get who is on call for a team."""
    return _named(ON_CALL, team, "team")


@tool
def restart(service: str) -> Any:
    """Restart a service."""
    _named(SERVICES, service, "service")["state"] = "running"
    return {"service": service, "state": "running"}


@tool
def scale(service: str, replicas: int) -> Any:
    """Set how many replicas of a service run. 0 stops it."""
    changes = {"replicas": replicas, "state": "running" if replicas else "stopped"}
    _named(SERVICES, service, "service").update(changes)
    return {"service": service} | changes


@tool
def set_config(service: str, key: str, value: str) -> Any:
    """Change an existing setting of a service."""
    settings = show_config(service)
    _named(settings, key, "setting")
    settings[key.lower()] = value
    return {"service": service, key: value}
