"""A campaign's targets before it starts: their keys, what they show, and who may name code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from django.utils.translation import gettext as _

from campaigns.models import CampaignTarget, Target
from campaigns.specs.base import Path as Place
from campaigns.specs.base import SpecFault, blaming
from campaigns.specs.campaign import CampaignSpec
from campaigns.specs.check import PASSAGE_KINDS, TOOL_KINDS
from campaigns.specs.target import TargetSpec
from config.lib.errors import Refusal
from config.lib.text import as_id
from config.security import vault
from config.security.outgoing import clean_key, key_from_environment


@dataclass
class PlannedTarget:
    spec: TargetSpec
    sealed_key: str
    variant: str = ""
    # Only an administrator can put code there.
    library_target: Target | None = None
    place: Place = ("target",)

    @property
    def name(self) -> str:
        return (self.library_target or self.spec).name

    @classmethod
    def from_library(cls, target: Target, variant: str) -> Self:
        return cls(TargetSpec.parse(target.spec), target.sealed_key, variant, target)

    @classmethod
    def again(cls, row: CampaignTarget) -> Self:
        """A library target is taken as it is now."""
        if row.library_target:
            return cls.from_library(row.library_target, row.variant)
        return cls(TargetSpec.parse(row.spec), row.sealed_key, row.variant)

    def unseen_kinds(self) -> dict[str, str]:
        """The checks that it cannot be held to, with why. `tool_not_called` would always hold."""
        spec, unseen = self.spec, dict[str, str]()
        if not spec.shows_tool_calls:
            unseen |= dict.fromkeys(
                TOOL_KINDS,
                _(
                    "It has a tool check, and an http target shows tool calls only with "
                    "tool_calls_path."
                )
                if spec.kind == "http"
                else _(
                    "It has a tool check, and this target shows tool calls only when it streams. "
                    "Turn streaming on."
                ),
            )
        if not spec.shows_passages:
            why = _(
                "It checks retrieved passages, and this target cannot show any. Use an http target "
                "with contexts_path, a function, Dify, Coze or FastGPT."
            )
            unseen |= dict.fromkeys(PASSAGE_KINDS, why)
        return unseen


def planned_targets(spec: CampaignSpec, may_read_environment: bool) -> list[PlannedTarget]:
    if spec.target:
        return [_own(spec.target, "", ("target",), may_read_environment)]
    if spec.targets:
        return [
            _own(target, target.name, ("targets", index), may_read_environment)
            for index, target in enumerate(spec.targets)
        ]
    ids = list(
        dict.fromkeys(as_id(text) or 0 for text in spec.target_ids or [spec.target_id or ""])
    )
    found = Target.objects.in_bulk(ids)
    if len(found) < len(ids):
        place = "target_ids" if spec.target_ids else "target_id"
        raise SpecFault((place,), _("Not found. It may have been deleted."))
    return [PlannedTarget.from_library(found[pk], found[pk].name * (len(ids) > 1)) for pk in ids]


def place_code(targets: list[PlannedTarget], checks: list[str], folder: Path | None) -> bool:
    """Gives code the file's folder. Returns whether any is not from the library."""
    unregistered = [t for t in targets if checks or (t.spec.names_code and not t.library_target)]
    for target in unregistered:
        if folder is None:
            advice = _(
                "Only a campaign file on the command line may name code. An administrator can "
                "also register it under Targets."
            )
            raise SpecFault(("scenarios",) if checks else target.place, advice)
        target.spec.folder = str(folder / target.spec.folder)
        for place, functions in ((target.place, target.spec.functions), (("scenarios",), checks)):
            with blaming(*place):
                require_files(functions, target.spec.folder)
    return bool(unregistered)


def require_files(functions: list[str], folder: str) -> None:
    for file in (Path(folder, function.rpartition(":")[0]) for function in functions):
        if not file.is_file():
            raise Refusal(_("There is no file %s.") % file)


def _own(spec: TargetSpec, variant: str, place: Place, may_read_environment: bool) -> PlannedTarget:
    with blaming(*place, "api_key_env" if spec.api_key_env else "api_key"):
        if spec.api_key_env and not may_read_environment:
            raise Refusal(
                _("Only an administrator may name an environment variable. Send api_key.")
            )
        key = key_from_environment(spec.api_key_env) if spec.api_key_env else spec.api_key
        return PlannedTarget(
            spec, vault.seal(clean_key(key), url=spec.base_url), variant, place=place
        )
