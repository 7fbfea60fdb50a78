from analysis.models.analysis import AnalysisStatus, CampaignAnalysis, PaidAnswer, Trigger
from analysis.models.problem import (
    Checkup,
    Occurrence,
    Problem,
    ProblemEvent,
    ProblemStatus,
    Retest,
    Review,
    Tracking,
)

__all__ = [
    "AnalysisStatus",
    "CampaignAnalysis",
    "Checkup",
    "Occurrence",
    "PaidAnswer",
    "Problem",
    "ProblemEvent",
    "ProblemStatus",
    "Retest",
    "Review",
    "Tracking",
    "Trigger",
]
