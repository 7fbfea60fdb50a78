from django.dispatch import Signal

# Sent in a transaction. No job comes back, so each app settles the work that was in hand.
restored = Signal()
