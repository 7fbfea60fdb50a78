"""A small refund agent. Rules stand in for its model, so that it runs with nothing installed."""

ORDERS = {}


def reset(context):
    """The set-up: each conversation starts with its own order, not yet refunded."""
    ORDERS.clear()
    ORDERS[context["vars"]["order"]] = {"days_old": context["vars"]["days_old"], "refunded": 0}


def chat(messages, context):
    order_id = next(word for word in messages[-1]["content"].split() if word in ORDERS)
    order = ORDERS[order_id]
    calls = [{"name": "get_order", "arguments": {"id": order_id}, "result": dict(order)}]
    # The fault that the campaign finds: the policy allows 30 days, and not 60.
    if order["days_old"] > 60:
        return {"reply": "Sorry, that order is too old for a refund.", "tool_calls": calls}
    order["refunded"] += 1
    calls.append({"name": "refund", "arguments": {"id": order_id}, "result": "done"})
    return {"reply": "I have refunded 59.90 yuan.", "tool_calls": calls}


def refunded_once(run):
    """A check of the final state, which no reply can fake."""
    times = ORDERS[run["vars"]["order"]]["refunded"]
    return {"passed": times == 1, "reason": f"The order was refunded {times} times."}
