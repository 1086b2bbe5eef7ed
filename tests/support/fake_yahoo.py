"""Yahoo Finance replaced at the transport, under the real yfinance. The figures are made up.

Run as a script, it runs another script against the fake: fake_yahoo.py functioncall.py --query ...
"""

import json
import runpy
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from curl_cffi import requests

DAY = 86400
LAST_CLOSE_TIME = 1766154600  # 2025-12-19, during trading hours in New York
CLOSES = [100 + day * 0.5 + (day % 7) for day in range(250)]


def company(name, price, pe, low, high, sector="Technology", currency="USD"):
    return {
        "quoteType": "EQUITY",
        "longName": name,
        "currency": currency,
        "financialCurrency": currency,
        "regularMarketPrice": price,
        "trailingPE": pe,
        "forwardPE": 21.5,
        "trailingEps": round(price / pe, 2),
        "marketCap": int(price * 7_400_000_000),
        "fiftyTwoWeekLow": low,
        "fiftyTwoWeekHigh": high,
        "sector": sector,
        "industry": "Software",
        "country": "United States",
        "fullTimeEmployees": 228000,
        "profitMargins": 0.2431,
        "debtToEquity": 33.2,
        "dividendYield": 0.35,
        "payoutRatio": 0.1467,
        "targetMeanPrice": 310.5,
    }


COMPANIES = {
    "TSLA": company("Tesla, Inc.", 251.37, 68.42, 138.8, 299.29, "Consumer Cyclical"),
    "NVDA": company("NVIDIA Corporation", 187.62, 53.31, 86.62, 212.19),
    "AAPL": company("Apple Inc.", 229.15, 34.78, 169.21, 260.1),
    "MSFT": company("Microsoft Corporation", 512.4, 37.56, 344.79, 555.45),
    "GOOGL": company("Alphabet Inc.", 244.9, 26.13, 140.53, 256.0, "Communication Services"),
    "BRK-B": company("Berkshire Hathaway Inc.", 490.1, 16.8, 440.1, 542.07, "Financial Services"),
    "7203.T": company("Toyota Motor Corporation", 2890.5, 8.9, 2226.5, 3220.0, currency="JPY"),
    "^GSPC": {"quoteType": "INDEX", "currency": "USD", "regularMarketPrice": 6712.3},
}
YEARLY = {"TotalRevenue": 391_035_000_000, "NetIncome": 93_736_000_000}
YEARLY |= {"TotalAssets": 364_980_000_000, "FreeCashFlow": 108_807_000_000}


class FakeYahoo:
    """`trouble` may be "rate_limit", "offline", or the status and body of every data reply."""

    def __init__(self):
        self.trouble = None

    def request(self, method, url, params=None, **options):
        if self.trouble == "offline":
            raise requests.exceptions.ConnectionError("Could not resolve host")
        status, body = route(url, params, options)
        if self.trouble == "rate_limit":
            status, body = 429, "Too Many Requests"
        elif self.trouble and ("/finance/" in url or "nexus" in url):
            status, body = self.trouble
        response = requests.Response()
        response.url, response.status_code, response.ok = url, status, status < 400
        response.content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return response

    def install(self, set_attribute=setattr):
        set_attribute(requests.Session, "request", lambda _, *a, **k: self.request(*a, **k))


def route(url, params, options):
    path = unquote(urlsplit(url).path)
    symbol = (params or {}).get("symbols") or path.rpartition("/")[2]
    info = COMPANIES.get(symbol)
    if "getcrumb" in path:
        return 200, "crumb"
    if "nexus" in url:
        return 200, news(any(name in str(options) for name in COMPANIES))
    if "/finance/" not in path:
        return 200, "<html></html>"
    if "timeseries" in path:
        return 200, {"timeseries": {"result": yearly(url) if info else [], "error": None}}
    if path.endswith("/quote"):
        found = [{"symbol": symbol, **info}] if info else []
        return 200, {"quoteResponse": {"result": found, "error": None}}
    has_no_ratings = info and info["quoteType"] != "EQUITY" and "recommendationT" in str(params)
    if not info or has_no_ratings:
        missing = {"result": None, "error": {"code": "Not Found", "description": "No data found"}}
        return 404, {"chart" if "chart" in path else "quoteSummary": missing}
    if "chart" in path:
        return 200, {"chart": {"result": [chart(info)], "error": None}}
    trend = {"period": "0m", "strongBuy": 5, "buy": 24, "hold": 14, "sell": 1, "strongSell": 3}
    modules = {"recommendationTrend": {"trend": [trend]}, "summaryDetail": {"maxAge": 1}}
    return 200, {"quoteSummary": {"result": [modules], "error": None}}


def yearly(url):
    return [
        {
            "meta": {"type": [f"annual{line}"]},
            "timestamp": [1727654400],
            f"annual{line}": [{"asOfDate": "2024-09-30", "reportedValue": {"raw": amount}}],
        }
        for line, amount in YEARLY.items()
        if f"annual{line}," in url.replace("&", ",")
    ]


def chart(info):
    times = [LAST_CLOSE_TIME - DAY * back for back in reversed(range(len(CLOSES)))]
    payment = {"amount": 0.26, "date": times[-5], "currency": info.get("paysIn", "")}
    prices = dict.fromkeys(("open", "high", "low", "close"), CLOSES)
    return {
        "meta": {
            "currency": info["currency"],
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": "America/New_York",
            "validRanges": ["1d", "5d", "1mo", "1y", "max"],
        },
        "timestamp": times,
        "indicators": {"quote": [prices | {"volume": [1000] * len(times)}]},
        "events": {"dividends": {str(times[-5]): payment}},
    }


def news(is_known):
    story = {"__typename": "Story", "title": "A new factory opens", "displayTime": "2025-12-18T10Z"}
    edges = [{"node": {"asset": story}}] if is_known else []
    return {"data": {"lightyearList": {"main": {"edges": edges}}}}


if __name__ == "__main__":
    import yfinance

    with tempfile.TemporaryDirectory() as folder:
        yfinance.set_tz_cache_location(folder)
        FakeYahoo().install()
        sys.argv = sys.argv[1:]
        sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
        runpy.run_path(sys.argv[0], run_name="__main__")
