"""Market data from Yahoo Finance, as compact results that carry their units."""

import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any

from hermes_core.errors import ToolError
from hermes_core.messages import JsonObject

# Yahoo gives these as fractions, though dividendYield and debtToEquity are already in percent.
_FRACTIONS = {"profitMargins", "operatingMargins", "returnOnEquity", "payoutRatio"}
# Where prices are in pence, cents or agorot, these are still in the whole currency.
_WHOLE_CURRENCIES = {"GBp": "GBP", "ZAc": "ZAR", "ILA": "ILS"}
_IN_WHOLE_CURRENCY = {"marketCap", "trailingEps", "dividendRate"}
# Yahoo divides the price by a figure of the accounts, even if that is in another currency.
_PRICE_OVER_ACCOUNTS = {"priceToBook", "priceToSalesTrailing12Months"}
_PRICE_OVER_ACCOUNTS |= {"enterpriseToRevenue", "enterpriseToEbitda"}
_MIXED_CURRENCIES = "unknown, since the price and the accounts are in different currencies"
_STATEMENTS = {
    "income": ("financials", ["Total Revenue", "Gross Profit", "Operating Income", "Net Income"]),
    "balance_sheet": (
        "balance_sheet",
        ["Total Assets", "Total Debt", "Stockholders Equity", "Cash And Cash Equivalents"],
    ),
    "cash_flow": ("cashflow", ["Operating Cash Flow", "Capital Expenditure", "Free Cash Flow"]),
}
_LATEST = 4  # payments, headlines or years


def yahoo_symbol(typed: str) -> str:
    symbol = typed.strip().removeprefix("$").upper()
    if not re.fullmatch(r"\^?[A-Z0-9][A-Z0-9.&=/-]{0,19}", symbol):
        raise ToolError(f"{typed!r} is not a ticker symbol. Give one symbol, not a company name.")
    # Yahoo writes a share class with a hyphen (BRK-B), and keeps the dot for exchanges (7203.T).
    symbol = re.sub(r"\.PR\.([A-Z])\b", r"-P\1", symbol)  # Toronto's preferred shares
    return re.sub(r"\.(?=\w+\.)|(?<=[A-Z])\.(?=(?:[ABC]|UN)$)|/", "-", symbol)


def quote(symbol: str, **fields: str) -> JsonObject:
    """Fields of Yahoo's quote. Each keyword is a key of the result, with Yahoo's name for it."""
    with _ticker(symbol) as ticker:
        return _from_info(ticker, fields)


def statements(symbol: str, only: str | None) -> JsonObject:
    with _ticker(symbol) as ticker:
        currency = _info(ticker).get("financialCurrency")
        years: dict[str, JsonObject] = {}
        for attribute, lines in [_STATEMENTS[only]] if only else _STATEMENTS.values():
            frame = getattr(ticker, attribute)
            for end in frame.columns[: _LATEST if only else 2]:
                years.setdefault(f"{end:%Y-%m-%d}", {}).update(
                    (line.lower().replace(" ", "_"), _compact(float(amount)))
                    for line, amount in frame[end].reindex(lines).dropna().items()
                )
        if not any(years.values()):
            raise ToolError(f"Yahoo Finance has no financial statements for {ticker.ticker}.")
        return {"symbol": ticker.ticker, "currency": currency, "year_ending": years}


def recommendations(symbol: str) -> JsonObject:
    with _ticker(symbol) as ticker:
        target = _from_info(ticker, {"mean_target_price": "targetMeanPrice"}, required=False)
        if ticker.recommendations.empty:
            raise ToolError(f"Yahoo Finance has no analyst ratings for {ticker.ticker}.")
        latest = ticker.recommendations.iloc[0]
        ratings = ("strongBuy", "buy", "hold", "sell", "strongSell")
        counts = {re.sub("([A-Z])", r"_\1", name).lower(): int(latest[name]) for name in ratings}
        return target | {"analysts": counts}


def dividends(symbol: str) -> JsonObject:
    fields = {
        "yield_percent": "dividendYield",
        "yearly_per_share": "dividendRate",
        "payout_percent": "payoutRatio",
    }
    with _ticker(symbol) as ticker:
        summary = _from_info(ticker, fields, required=False)
        paid = ticker.dividends.tail(_LATEST).iloc[::-1]
        rows = paid.to_frame() if paid.ndim == 1 else paid
        payments = {
            f"{day:%Y-%m-%d}": _payment(row, summary["currency"]) for day, row in rows.iterrows()
        }
        return summary | {"per_share_by_ex_date": payments or "no dividends on record"}


def news(symbol: str) -> JsonObject:
    with _ticker(symbol) as ticker:
        stories = [item.get("content") or {} for item in ticker.news]
        headlines = [
            {
                "title": story["title"],
                "date": (story.get("pubDate") or "")[:10],
                "source": (story.get("provider") or {}).get("displayName"),
            }
            for story in stories
            if story.get("title")
        ]
        if not headlines:
            _info(ticker)  # An unknown symbol also has no news, but should be called unknown.
        return {"symbol": ticker.ticker, "news": headlines[:_LATEST]}


def technical_indicators(symbol: str) -> JsonObject:
    with _ticker(symbol) as ticker:
        # Closes as a chart shows them: adjusted for splits, and not for dividends.
        closes = ticker.history(period="1y", auto_adjust=False)["Close"].dropna()
        if closes.empty:
            raise ToolError(f"Yahoo Finance has no prices for {ticker.ticker}.")
        values = {"close": closes.iloc[-1], **indicators(closes.tolist())}
        return {
            "symbol": ticker.ticker,
            "currency": ticker.history_metadata.get("currency"),
            "date": f"{closes.index[-1]:%Y-%m-%d}",
            **{name: _compact(float(value)) for name, value in values.items()},
        }


@contextmanager
def _ticker(typed: str, *, may_lack_data: bool = True) -> Iterator[Any]:
    """A fresh Ticker, since one that has failed answers None from then on."""
    symbol = yahoo_symbol(typed)
    import yfinance
    from yfinance.exceptions import YFException, YFRateLimitError, YFTickerMissingError

    yfinance.config.debug.hide_exceptions = False  # Or every failure looks like an empty table.
    logging.getLogger("yfinance").disabled = True  # Each failure becomes the call's result.
    try:
        yield yfinance.Ticker(symbol)
    except YFRateLimitError as error:
        raise ToolError("Could not fetch the data: Yahoo Finance's rate limit was hit.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        # yfinance raises these when Yahoo sends a web page, or JSON of another shape.
        cause = "Yahoo Finance sent a reply that could not be read"
        raise ToolError(f"Could not fetch the data: {cause}.") from error
    except (OSError, YFException) as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status == 404 or isinstance(error, YFTickerMissingError):
            if may_lack_data:  # Yahoo says the same of a fund's ratings as of an unknown symbol.
                with _ticker(symbol, may_lack_data=False) as ticker:
                    _info(ticker)
            raise (_no_data if may_lack_data else _unknown)(symbol) from error
        if status or isinstance(error, YFException):
            raise ToolError("Could not fetch the data: Yahoo Finance gave an error.") from error
        raise ToolError("Could not fetch the data: no network connection to Yahoo.") from error


def _unknown(symbol: str) -> ToolError:
    return ToolError(f"Unknown symbol: Yahoo Finance has no {symbol}.")


def _no_data(symbol: str) -> ToolError:
    return ToolError(f"Yahoo Finance has no such data for {symbol}.")


def _payment(row: Any, usual_currency: str) -> float | str:
    """A dividend, with its currency if that is not the price's."""
    amount, currency = round(float(row["Dividends"]), 4), row.get("currency")
    is_other = isinstance(currency, str) and currency not in ("", usual_currency)
    return f"{amount} {currency}" if is_other else amount


def _info(ticker: Any) -> JsonObject:
    info: JsonObject = dict(ticker.info or {})
    if not info.get("quoteType"):
        raise _unknown(ticker.ticker)
    info.setdefault("regularMarketPrice", info.get("currentPrice"))
    currency = info.get("currency", "")
    if info.get("financialCurrency") not in (None, currency, _WHOLE_CURRENCIES.get(currency)):
        info |= dict.fromkeys(_PRICE_OVER_ACCOUNTS & info.keys(), _MIXED_CURRENCIES)
    elif isinstance(info.get("priceToBook"), int | float) and currency in _WHOLE_CURRENCIES:
        # Yahoo divides a price in pence by a book value in pounds.
        price, book = info["regularMarketPrice"], info.get("bookValue")
        info["priceToBook"] = (price / book if price and book else info["priceToBook"]) / 100
    return info


def _from_info(ticker: Any, fields: dict[str, str], *, required: bool = True) -> JsonObject:
    info = _info(ticker)
    values = {
        key: _compact(value * 100 if field in _FRACTIONS else value)
        for key, field in fields.items()
        if (value := info.get(field)) not in (None, "Infinity")
    }
    if required and not values:
        raise _no_data(ticker.ticker)
    if whole := _WHOLE_CURRENCIES.get(info.get("currency", "")):
        values |= {f"{key}_currency": whole for key in values if fields[key] in _IN_WHOLE_CURRENCY}
    return {"symbol": ticker.ticker, **values, "currency": info.get("currency")}


def _compact(value: Any) -> Any:
    """Round to few digits, since a small model miscounts long numbers and pays for each digit."""
    if not isinstance(value, int | float):
        return value
    for size, word in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if abs(value) >= max(size, 1e7):  # No share price is this high, so prices stay exact.
            return f"{value / size:.2f} {word}"
    if isinstance(value, int) or not value or not math.isfinite(value):
        return value
    return round(value, 2) if abs(value) >= 10 else float(f"{value:.5g}")


def indicators(closes: Sequence[float]) -> dict[str, float]:
    """Today's value of each indicator for which there are enough daily closes, oldest first."""
    values = {f"sma_{days}": fmean(closes[-days:]) for days in (20, 50, 200) if len(closes) >= days}
    if len(closes) >= 20:
        values["ema_20"] = ema(closes, 20)[-1]
    if len(closes) > 14:
        values["rsi_14"] = rsi(closes, 14)
    if len(closes) >= 26 + 9 - 1:
        slow = ema(closes, 26)
        macd = [a - b for a, b in zip(ema(closes, 12)[-len(slow) :], slow, strict=True)]
        values |= {"macd": macd[-1], "macd_signal": ema(macd, 9)[-1]}
    return values


def ema(values: Sequence[float], days: int) -> list[float]:
    return _smoothed(values, days, weight=2 / (days + 1))


def rsi(closes: Sequence[float], days: int) -> float:
    """The relative strength index, with Wilder's smoothing."""
    moves = [today - yesterday for yesterday, today in pairwise(closes)]
    gain = _smoothed([max(move, 0) for move in moves], days, weight=1 / days)[-1]
    loss = _smoothed([max(-move, 0) for move in moves], days, weight=1 / days)[-1]
    return 100 * gain / (gain + loss) if gain + loss else 50.0


def _smoothed(values: Sequence[float], days: int, weight: float) -> list[float]:
    """An exponential average that starts from the plain mean of the first days."""
    first = fmean(values[:days])
    return list(accumulate(values[days:], lambda a, b: a + weight * (b - a), initial=first))
