"""The default tools. Add your own here with @tool, or keep them in a file for --tools.

Each docstring is part of the prompt, so they are short. These tools wait on the network or on a
process, and an explicit `timeout` lets the runner abandon them at any point.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Annotated, Any, Literal

from hermes_core import tool
from hermes_core.messages import JsonObject
from hermes_core.tools.builtin import market, sandbox, shell, web
from hermes_core.tools.loading import marked_tools, select_tools
from hermes_core.tools.sources import as_tool


def get_openai_tools(module: ModuleType | None = None) -> list[JsonObject]:
    """The OpenAI schemas of a module's available tools; by default, of this file's."""
    return [each.schema for each in select_tools(marked_tools(module or sys.modules[__name__]))]


def convert_to_openai_tool(function: Callable[..., Any]) -> JsonObject:
    """The OpenAI schema of one function, from its type hints and docstring."""
    return as_tool(function).schema


@tool(read_only=True, timeout=60)
def get_current_stock_price(symbol: str) -> JsonObject:
    """Get a stock's current price.

    Args:
        symbol: Ticker symbol.
    """
    return market.quote(symbol, price="regularMarketPrice")


@tool(read_only=True, timeout=60)
def get_stock_fundamentals(symbol: str) -> JsonObject:
    """Get a stock's P/E ratio, 52-week range, price, EPS and market cap.

    Args:
        symbol: Ticker symbol.
    """
    return market.quote(
        symbol,
        price="regularMarketPrice",
        pe_ratio="trailingPE",
        eps="trailingEps",
        market_cap="marketCap",
        low_52_week="fiftyTwoWeekLow",
        high_52_week="fiftyTwoWeekHigh",
    )


@tool(read_only=True, timeout=60)
def get_company_profile(symbol: str) -> JsonObject:
    """Get a company's sector, industry, country and size.

    Args:
        symbol: Ticker symbol.
    """
    return market.quote(
        symbol,
        name="longName",
        sector="sector",
        industry="industry",
        country="country",
        employees="fullTimeEmployees",
        website="website",
    )


@tool(read_only=True, timeout=60)
def get_financial_statements(
    symbol: str, statement: Literal["income", "balance_sheet", "cash_flow"] | None = None
) -> JsonObject:
    """Get a company's yearly revenue, profit, assets and cash flow.

    Args:
        symbol: Ticker symbol.
        statement: Only this one.
    """
    return market.statements(symbol, statement)


@tool(read_only=True, timeout=60)
def get_key_financial_ratios(symbol: str) -> JsonObject:
    """Get a company's margins, return on equity, debt and valuation ratios.

    Args:
        symbol: Ticker symbol.
    """
    return market.quote(
        symbol,
        pe_ratio="trailingPE",
        forward_pe_ratio="forwardPE",
        price_to_book="priceToBook",
        current_ratio="currentRatio",
        debt_to_equity_percent="debtToEquity",
        profit_margin_percent="profitMargins",
        operating_margin_percent="operatingMargins",
        return_on_equity_percent="returnOnEquity",
    )


@tool(read_only=True, timeout=60)
def get_analyst_recommendations(symbol: str) -> JsonObject:
    """Get analysts' buy, hold and sell ratings.

    Args:
        symbol: Ticker symbol.
    """
    return market.recommendations(symbol)


@tool(read_only=True, timeout=60)
def get_dividend_data(symbol: str) -> JsonObject:
    """Get a stock's dividend yield and latest payments.

    Args:
        symbol: Ticker symbol.
    """
    return market.dividends(symbol)


@tool(read_only=True, timeout=60)
def get_company_news(symbol: str) -> JsonObject:
    """Get a company's latest headlines.

    Args:
        symbol: Ticker symbol.
    """
    return market.news(symbol)


@tool(read_only=True, timeout=60)
def get_technical_indicators(symbol: str) -> JsonObject:
    """Get a stock's SMA, EMA, RSI and MACD.

    Args:
        symbol: Ticker symbol.
    """
    return market.technical_indicators(symbol)


@tool(read_only=True, timeout=60)
def code_interpreter(code_markdown: str) -> JsonObject:
    """Run Python for a calculation. No files, network, numpy or pandas.

    Args:
        code_markdown: Python code.
    """
    return sandbox.run_python(code_markdown)


@tool(dangerous=True, free_parameters=["command"], timeout=60)
def terminal(command: Annotated[str, shell.COMMAND_HELP]) -> JsonObject:
    """Run a shell command and return its output."""
    return shell.run_shell(command)


@tool(read_only=True, requires=("ddgs", "trafilatura"), timeout=60)
def google_search_and_scrape(query: str) -> list[JsonObject]:
    """Search the web and read the top pages.

    Args:
        query: Search words.
    """
    return web.search_and_read(query)
