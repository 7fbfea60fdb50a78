"""What an answer rests on. The tools note it, so it does not depend on a runner's word."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _


@dataclass
class Basis:
    # Names, by a campaign's id and by a knowledge base's key.
    campaigns: dict[str, str] = field(default_factory=dict)
    bases: dict[str, str] = field(default_factory=dict)
    # Free SQL on Yanpan's data may read any campaign.
    free_sql: bool = False

    def line(self, runner: str) -> str:
        campaigns = [f"{name} (#{key})" for key, name in self.campaigns.items()]
        named = {
            _("Campaign"): campaigns + [_("as the free SQL selects")] * self.free_sql,
            _("Knowledge base"): [f"{name} ({key})" for key, name in self.bases.items()],
            _("Runner"): [runner],
        }
        return " · ".join(f"{label}: {', '.join(names)}" for label, names in named.items() if names)
