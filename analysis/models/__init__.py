from analysis.models.analysis import AnalysisStatus, CampaignAnalysis, PaidAnswer, Trigger
from analysis.models.diagnosis import NOT_THE_AGENTS, Diagnosis, Fault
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
    "NOT_THE_AGENTS",
    "AnalysisStatus",
    "CampaignAnalysis",
    "Checkup",
    "Diagnosis",
    "Fault",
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
