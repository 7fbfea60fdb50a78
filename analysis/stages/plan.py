import hashlib
import json

from analysis.stages import selection
from analysis.stages.facts import Facts, load_examples
from analysis.stages.prompts import Prompt, scenario_question
from analysis.stages.verification import Checker, Given
from modelconfigs.models import ModelConfig


class Plan:
    """Stage one's questions, ready to be sent or only measured."""

    def __init__(self, facts: Facts, config: ModelConfig) -> None:
        self.facts, self.config = facts, config
        ids = [
            run_id for key in facts.scenario_names for run_id in selection.candidates(facts, key)
        ]
        self.examples = load_examples(ids)
        self.questions = {
            s["id"]: scenario_question(
                facts, s, *selection.choose(facts, s["id"], self.examples), config
            )
            for s in facts.scenarios
        }

    def fingerprint(self, scenario_id: str) -> str:
        config, messages = self.config, self.questions[scenario_id].prompt.messages
        asked = [config.url, config.model, config.extra_body, messages]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()

    def checker(self, prompt: Prompt, given: Given) -> Checker:
        return Checker(self.facts, self.examples, given, shown=prompt.messages[-1]["content"])
