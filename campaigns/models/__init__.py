from campaigns.models.campaign import Campaign, CampaignStatus, Case, Scenario, StoredReport
from campaigns.models.run import Run, Turn

__all__ = ["Campaign", "CampaignStatus", "Case", "Run", "Scenario", "StoredReport", "Turn"]
