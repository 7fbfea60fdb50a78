from django.http import HttpRequest
from ninja import Router, Schema

from modelconfigs.models import ModelConfig

router = Router(tags=["models"])


class Analyst(Schema):
    id: str
    name: str
    model: str
    rule_based: bool
    is_analysis_default: bool


@router.get("", response=list[Analyst], summary="List the models that can analyse")
def list_analysts(request: HttpRequest) -> list[dict[str, object]]:
    return [
        {**config.snapshot(), "is_analysis_default": config.is_analysis_default}
        for config in ModelConfig.objects.analysts()
    ]
