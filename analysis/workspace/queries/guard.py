"""The parser's check: one query that only reads, on allowed tables and functions."""

import logging
import re
from collections import Counter
from collections.abc import Collection
from itertools import pairwise

import sqlglot
from django.utils.translation import gettext as _
from sqlglot import TokenType, exp
from sqlglot.optimizer.scope import traverse_scope

from config.lib.errors import Refusal
from config.lib.text import one_line, shorten

MAX_SQL_CHARACTERS = 50_000
# Not printf or repeat: one call of those can run on past any time limit.
_FUNCTIONS = """abs avg ceil ceiling char_length coalesce concat corr count cume_dist current_date
    current_time current_timestamp date date_part date_trunc datetime dense_rank exp extract
    first_value floor glob greatest group_concat ifnull iif instr json_array_length json_extract
    jsonb_array_length julianday lag last_value lead least left length like ln log log10 lower
    ltrim max median min mod now nth_value ntile nullif percent_rank percentile_cont
    percentile_disc position pow power random rank replace right round row_number rtrim sign
    split_part sqrt stddev strftime string_agg strpos substr substring sum time to_char to_date
    total trim trunc typeof unixepoch upper variance -> ->>"""
FUNCTIONS = frozenset(_FUNCTIONS.split())
# Words that stand before a bracket without being a function.
_SYNTAX = """all and any as between by case cast char cube decimal distinct else except exists
    filter from group having in intersect is join limit materialized not numeric offset on or over
    rollup select sets some then union using values varchar when where"""
_BEFORE_A_BRACKET = FUNCTIONS | frozenset(_SYNTAX.split())
_WRITING = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command)
# On PostgreSQL these can call a function, or read the catalogue, with no bracket in sight.
_INDIRECT = (exp.Dot, exp.Lateral, exp.Unnest, exp.ObjectIdentifier)
# Strings, quoted names, comments and casts come first, so that only a real `:name` is captured.
PLACEHOLDER = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|::|:([a-z_]\w*)""", re.DOTALL)

logging.getLogger("sqlglot").setLevel(logging.ERROR)


def placeholders(sql: str) -> list[str]:
    return list(dict.fromkeys(filter(None, PLACEHOLDER.findall(sql))))


def check(sql: str, *, dialect: str, tables: Collection[str]) -> None:
    if len(sql) > MAX_SQL_CHARACTERS:
        raise Refusal(_("A query may be 50,000 characters at most."))
    try:
        parsed = sqlglot.parse(sql, read=dialect)
        statements = [s for s in parsed if s and not isinstance(s, exp.Semicolon)]
        if len(statements) != 1:
            raise Refusal(_("Give exactly one query."))
        query = statements[0]
        if not isinstance(query, exp.Query) or query.find(*_WRITING):
            raise Refusal(_("Only a query that reads is allowed: SELECT, or WITH and SELECT."))
        _check_functions(sql, query, dialect)
        _check_tables(query, tables)
    except sqlglot.errors.SqlglotError as error:
        cause = shorten(one_line(str(error).partition("\n")[0]), 200)
        raise Refusal(_("The SQL cannot be parsed: %s") % cause) from None
    except RecursionError:
        raise Refusal(_("The SQL is nested too deeply.")) from None


def _check_functions(sql: str, query: exp.Query, dialect: str) -> None:
    """By the names as typed: the parser's tree renames functions, and the database will not."""
    called = Counter(
        word.text.lower()
        if word.token_type == TokenType.IDENTIFIER
        else word.text.lower().split()[-1]
        for word, after in pairwise(sqlglot.tokenize(sql, read=dialect))
        if after.token_type == TokenType.L_PAREN and re.search(r"\w", word.text)
    )
    called -= Counter(
        alias.name.lower() for alias in query.find_all(exp.TableAlias) if alias.columns
    )
    forbidden = [name for name in called if name not in _BEFORE_A_BRACKET]
    forbidden += [node.sql(dialect) for node in query.find_all(*_INDIRECT)]
    if forbidden:
        raise Refusal(_("“%s” is not an allowed function.") % shorten(forbidden[0], 60))


def _check_tables(query: exp.Query, tables: Collection[str]) -> None:
    own_ctes = {
        id(table)
        for scope in traverse_scope(query)
        for table in scope.tables
        if table.name.lower() in map(str.lower, scope.cte_sources)
    }
    for table in query.find_all(exp.Table):
        name = ".".join(part.name for part in table.parts).lower()
        is_plain = isinstance(table.this, exp.Identifier)
        if not (is_plain and (name in tables or (id(table) in own_ctes and not table.db))):
            names = {"table": shorten(name or table.sql(), 60), "known": ", ".join(tables)}
            raise Refusal(_("There is no table “%(table)s” here. Use: %(known)s.") % names)


def run_columns(sql: str, columns: list[str]) -> list[str]:
    """Those that hold ids of Yanpan's runs. A plain `id` does if the query reads only runs."""
    tables = {name.lower() for name in re.findall(r"(?:FROM|JOIN)\s+(\w+)", sql, re.IGNORECASE)}
    is_plain = tables == {"runs"} and not re.search(r"\bAS\s+id\b", sql, re.IGNORECASE)
    return [name for name in columns if name.endswith("run_id") or (name == "id" and is_plain)]
