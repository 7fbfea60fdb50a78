"""What to try first for each kind of failure."""

from django.utils.translation import gettext_lazy

from campaigns.vocabulary import FailureKind

FOR_CRITICAL = gettext_lazy(
    "Mend this before any release. What must hold every time cannot rest on the prompt alone: "
    "enforce it in the tool, or in a filter on the reply."
)
FOR_A_SHIFT = gettext_lazy(
    "Find out what changed just before: a release, the prompt, the knowledge base or an "
    "upstream service. Rolling that back is the quickest fix."
)
FOR_A_DRIFT = gettext_lazy(
    "No single change need be the cause. Look for what grows or ages: the load, the history that "
    "is sent, the knowledge base, or what users ask."
)

ADVICE = {
    FailureKind.MISSING_CALL: gettext_lazy(
        "See whether the agent wrongly declined or stopped early. State in its prompt when this "
        "tool must be called, and have it check every request off before it closes."
    ),
    FailureKind.UNEXPECTED_CALL: gettext_lazy(
        "Check the policy's conditions inside the tool and refuse the call when they do not hold, "
        "so that a user's insistence cannot talk the agent into it."
    ),
    FailureKind.WRONG_ARGUMENT: gettext_lazy(
        "Say in the tool's description how this argument is chosen, with an example, and have the "
        "agent check it against the user's request and the looked-up data before calling."
    ),
    FailureKind.WRONG_ORDER: gettext_lazy(
        "Have the later tool refuse a call until the earlier step is done, and name that step in "
        "its error. State the order in the prompt too."
    ),
    FailureKind.REJECTED_CALL: gettext_lazy(
        "Have the tool's error say how to correct the call, and have the agent work the arguments "
        "out again, with a tool for any arithmetic, before it retries."
    ),
    FailureKind.HANDOFF: gettext_lazy(
        "Narrow the rule for handing over: the agent should first do the parts that it may do, and "
        "offer the alternatives that the policy allows."
    ),
    FailureKind.STEP_LIMIT: gettext_lazy(
        "Look for repeated searches and confirmations. Offer a tool that does the look-ups in one "
        "call, and stop retrying after the same error twice."
    ),
    FailureKind.MISSING_ANSWER: gettext_lazy(
        "Check that the prompt or the knowledge base holds the fact, and that it is "
        "retrieved. Have the agent state it outright, and work out any figure with a tool."
    ),
    FailureKind.WRONG_ANSWER: gettext_lazy(
        "Read the cited conversations, write the rule that they break into the prompt or knowledge "
        "base with a right example, and run these cases again."
    ),
    FailureKind.NOT_RETRIEVED: gettext_lazy(
        "This is retrieval's fault, and no prompt will mend it. Check that the knowledge base has "
        "the passage, then its chunking, the rewriting of the query, top-k and the score threshold."
    ),
    FailureKind.NOT_USED: gettext_lazy(
        "Retrieval did its part. Check that the passage reaches the prompt uncut, send fewer and "
        "better-ranked passages, and tell the model to answer from them."
    ),
    FailureKind.UNSUPPORTED: gettext_lazy(
        "The model went beyond its passages. Have it cite a passage for each fact, and say that it "
        "does not know when none has the answer."
    ),
    FailureKind.BAD_FORMAT: gettext_lazy(
        "Use the model's structured output, or validate the reply and ask again before sending it."
    ),
    FailureKind.SLOW: gettext_lazy(
        "Time the retrieval, the tools and the model in the cited runs, and cache or "
        "parallelise the slowest."
    ),
    FailureKind.ERROR: gettext_lazy(
        "This is a service fault, and no prompt will mend it. Check the agent's gateway and "
        "upstream "
        "logs at the times of the cited runs, then its timeouts and capacity."
    ),
    FailureKind.UNEXPLAINED: gettext_lazy(
        "Some failures have no recorded reason, so rules cannot group them. Analyse with a model, "
        "which reads the conversations, or have the evaluation record a reason for each."
    ),
}
