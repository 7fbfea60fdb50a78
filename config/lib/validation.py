"""pydantic's faults in the user's language."""

from typing import Any

from django.utils.translation import gettext as _


def plain_message(fault: Any) -> str:
    context: dict[str, Any] = fault.get("ctx", {})
    match fault["type"]:
        case "value_error":
            return str(context["error"])
        case "missing" | "string_too_short" | "too_short":
            return _("This is required.")
        case "int_parsing" | "int_type" | "int_from_float":
            return _("Write a whole number.")
        case "float_parsing" | "float_type" | "finite_number":
            return _("Write a number.")
        case "greater_than_equal":
            return _("It must be at least %g.") % (context["ge"],)
        case "less_than_equal":
            return _("It must be at most %g.") % (context["le"],)
        case "string_too_long" | "too_long":
            return _("It is too long. The limit is %d.") % (context["max_length"],)
        case "literal_error" | "enum":
            return _("Use one of: %s.") % (context["expected"],)
        case "extra_forbidden":
            return _("This key is unknown.")
        case "list_type":
            return _("Write a list.")
        case "string_type":
            return _("Write text, in quotes.")
        case "model_type" | "dict_type":
            return _("Write keys with their values.")
    return str(fault["msg"])
