"""Where queries run: Yanpan's own data behind four views, or a team's database."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import connection

from campaigns.models import Campaign
from campaigns.reporting.report_cache import stored_report
from campaigns.vocabulary import FAILURES, RunStatus
from config.db.dialects import is_postgres, postgres_address

Dialect = Literal["sqlite", "postgres"]


@dataclass(frozen=True)
class DataSource:
    dialect: Dialect
    # A file's path, or the arguments of a PostgreSQL connection.
    address: Any = field(repr=False)
    # The real tables that may be read. With views, only through those.
    stored_tables: tuple[str, ...]
    views: dict[str, str] = field(default_factory=dict)

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(self.views) or self.stored_tables


def team_source(address: str, tables: Iterable[str]) -> DataSource:
    allowed = tuple(table.lower() for table in tables)
    if address.startswith(("postgres://", "postgresql://")):
        return DataSource("postgres", {"conninfo": address}, allowed)
    return DataSource("sqlite", address, allowed)


def own_source() -> DataSource:
    stored = tuple(
        f"campaigns_{n}" for n in ("agent", "campaign", "scenario", "run", "turn", "patternlabel")
    )
    if not is_postgres():
        views = _views(iso="iso_time({})", local="substr(iso_time({}), 1, 19)")
        return DataSource("sqlite", str(connection.settings_dict["NAME"]), stored, views)
    views = _views(iso="{}", local="to_char({}, 'YYYY-MM-DD HH24:MI:SS')")
    return DataSource("postgres", postgres_address(), stored, views)


def note_patterns() -> None:
    """Runs get their patterns when a report is built, and that waits for a reader."""
    for campaign in Campaign.objects.filter(stored_report=None):
        stored_report(campaign)


def _is_one_of(*statuses: str) -> str:
    listed = ", ".join(f"'{status}'" for status in statuses)
    return f"CASE WHEN r.status IN ({listed}) THEN 1 ELSE 0 END"


def _views(*, iso: str, local: str) -> dict[str, str]:
    hidden = "(SELECT id FROM campaigns_campaign WHERE hidden)"
    answered = (RunStatus.PASSED, RunStatus.FAILED, RunStatus.UNSCORED)
    has = "EXISTS (SELECT 1 FROM campaigns_run o WHERE o.campaign_id = c.id AND o.status IN ({}))"
    # A log with no verdicts has no pass rate, even if some of its runs errored.
    unjudged = f"""(SELECT c.id FROM campaigns_campaign c
        WHERE {has.format("'unscored'")} AND NOT {has.format("'passed', 'failed'")})"""
    return {
        "campaigns": f"""SELECT id, name, status, source, {iso.format("created_at")} AS created_at,
                (SELECT a.name FROM campaigns_agent a WHERE a.id = c.agent_id) AS agent,
                NULLIF(c.release, '') AS release
            FROM campaigns_campaign c WHERE NOT hidden""",
        "scenarios": f"""SELECT id, campaign_id, name FROM campaigns_scenario
            WHERE campaign_id NOT IN {hidden}""",
        "runs": f"""SELECT r.id, r.campaign_id, r.scenario_id,
                (SELECT s.name FROM campaigns_scenario s WHERE s.id = r.scenario_id) AS scenario,
                r.case_name, r.variant, r.status, r.score,
                {iso.format("r.started_at")} AS started_at,
                replace({local.format("r.started_at")}, 'T', ' ') AS local_time,
                r.latency_ms, r.reason, r.critical, r.metadata, r.pattern_id,
                (SELECT p.label FROM campaigns_patternlabel p
                 WHERE p.campaign_id = r.campaign_id AND p.key = r.pattern_id) AS pattern,
                {_is_one_of(RunStatus.PASSED)} AS is_passed,
                CASE WHEN r.status = 'errored' AND r.campaign_id IN {unjudged} THEN 0
                    ELSE {_is_one_of(RunStatus.PASSED, *FAILURES)} END AS is_scored,
                {_is_one_of(*answered)} AS is_answered,
                {_is_one_of(*answered, RunStatus.ERRORED)} AS is_attempted
            FROM campaigns_run r WHERE r.campaign_id NOT IN {hidden}""",
        "turns": f"""SELECT t.id, t.run_id, t.number, t."user" AS message, t.reply, t.steps,
                t.latency_ms, t.first_token_ms, t.prompt_tokens, t.completion_tokens
            FROM campaigns_turn t JOIN campaigns_run r ON r.id = t.run_id
            WHERE r.campaign_id NOT IN {hidden}""",
    }
