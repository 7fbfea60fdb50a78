from typing import Any

from django import forms
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import AdminUserCreationForm, UserChangeForm
from django.contrib.auth.models import Group, User
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from config.accounts.roles import Role, assign_role, role_of
from config.models import ApiToken

# The groups are fixed, and their rights are in code.
admin.site.unregister([Group, User])


class NewUserForm(AdminUserCreationForm):  # type: ignore[type-arg]
    role = forms.ChoiceField(label=_("Group"), choices=Role.choices, initial=Role.VIEWER)


class EditUserForm(UserChangeForm):  # type: ignore[type-arg]
    role = forms.ChoiceField(label=_("Group"), choices=Role.choices)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        groups = self.instance.groups.values_list("name", flat=True)
        self.initial["role"] = role_of(self.instance) or groups.first()


@admin.register(User)
class RoleUserAdmin(UserAdmin):  # type: ignore[type-arg]
    form = EditUserForm
    add_form = NewUserForm
    add_form_template = "admin/change_form.html"
    fieldsets = [(None, {"fields": ["username", "password", "role", "is_active"]})]
    add_fieldsets = [(None, {"fields": ["username", "role", "password1", "password2"]})]
    list_display = ["username", "group", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]

    @admin.display(description=_("Group"))
    def group(self, user: User) -> str | None:
        role = role_of(user)
        return str(role.label) if role else None

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kw: Any
    ) -> Any:
        form = super().get_form(request, obj, **kw)
        if obj != request.user:
            return form

        class OwnAccountForm(form):  # type: ignore[valid-type,misc]
            """Nobody can demote or disable themselves, so an administrator always remains."""

            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                self.fields["role"].disabled = self.fields["is_active"].disabled = True

        return OwnAccountForm

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj != request.user and super().has_delete_permission(request, obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Only counts of what goes with a user, since conversations are private."""
        _listed, counts, *obstacles = super().get_deleted_objects(objs, request)
        links = {m._meta.verbose_name_plural for m in apps.get_models(True) if m._meta.auto_created}
        counts = {name: count for name, count in counts.items() if name not in links}
        return [str(user) for user in objs], counts, *obstacles

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        obj.is_superuser = False  # The chosen group alone decides.
        obj.save()
        assign_role(obj, Role(form.cleaned_data["role"]))


@admin.register(ApiToken)
class ApiTokenAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    """For revoking. Tokens are made by their owners."""

    list_display = fields = ("prefix", "name", "user", "created_at")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
