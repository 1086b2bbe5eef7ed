"""Searching the web, and reading the pages that are on public addresses."""

import ipaddress
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from hermes_core.errors import ToolError
from hermes_core.messages import JsonObject

PAGES = 3
PAGE_CHARS = 900


def search_and_read(query: str) -> list[JsonObject]:
    hits = search(query)
    with ThreadPoolExecutor(PAGES) as pool:
        return list(pool.map(_with_page_text, hits))


def search(query: str) -> list[JsonObject]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return DDGS(timeout=10).text(query, max_results=PAGES)[:PAGES]
    except DDGSException as error:
        raise ToolError(
            "The search found nothing, or no search engine could be reached."
        ) from error


def read_page(url: str) -> str:
    import trafilatura
    from trafilatura.settings import use_config

    if not is_public(url):
        raise ToolError("not a public web address")
    config = use_config()
    # trafilatura checks each connection's real address too, which covers redirects.
    config["DEFAULT"].update(
        SSRF_PROTECTION="on", INSECURE_SSL_FALLBACK="off", DOWNLOAD_TIMEOUT="10"
    )
    html = trafilatura.fetch_url(url, config=config)
    if text := html and trafilatura.extract(html, output_format="markdown", config=config):
        return text
    raise ToolError("no text could be fetched")


def is_public(url: str) -> bool:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return False
        found = socket.getaddrinfo(parts.hostname, None)
        return all(ipaddress.ip_address(address[4][0]).is_global for address in found)
    except (OSError, ValueError):
        return False


def _with_page_text(hit: JsonObject) -> JsonObject:
    result = {"title": hit.get("title"), "url": hit.get("href", "")}
    try:
        return result | {"text": read_page(result["url"])[:PAGE_CHARS]}
    except ToolError as error:
        return result | {"snippet": hit.get("body"), "page_not_read": str(error)}
