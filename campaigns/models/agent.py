from django.db import models

from campaigns.text.names import name_key
from campaigns.vocabulary import DEFAULT_PASS_GOAL, MAX_NAME_LENGTH


class AgentManager(models.Manager["Agent"]):
    def called(self, name: str) -> "Agent":
        """The agent of that name, which is made if there is none."""
        return self.get_or_create(key=name_key(name), defaults={"name": name})[0]


class Agent(models.Model):
    """The product that is evaluated, across its releases."""

    name = models.CharField(max_length=MAX_NAME_LENGTH)
    # The name without letter case or width, so that a slip makes no second agent.
    key = models.TextField(unique=True)
    # For each new campaign that states none.
    pass_goal = models.FloatField(default=DEFAULT_PASS_GOAL)

    objects = AgentManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
