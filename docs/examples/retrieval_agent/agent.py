"""A small retrieval agent with two faults. Rules stand in for its search and for its model."""

DOCUMENTS = {
    "refunds.md": "A refund arrives within 3 working days.",
    "shipping.md": "Shipping is free from 99 yuan. Shipping to islands costs 20 yuan.",
    "invoices.md": "An invoice can be asked for within 90 days.",
}


def search(question):
    """The first fault: it knows no synonyms, so "receipt" finds nothing about invoices."""
    return [
        {"text": text, "source": name, "score": 0.9}
        for name, text in DOCUMENTS.items()
        if name[:6] in question.lower()
    ]


def chat(messages, context):
    passages = search(messages[-1]["content"])
    # The second fault: it answers from the first sentence alone.
    reply = passages[0]["text"].split(". ")[0] if passages else "I do not know."
    return {"reply": reply, "contexts": passages}
