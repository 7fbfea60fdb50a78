from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError
from django.db import IntegrityError, connection

from config.security.vault import UnusableKey
from modelconfigs.models import ModelConfig
from tests.support.factories import KEY, ModelConfigFactory
from tests.support.loopback import Response
from tests.support.model_server import completion, refusal

pytestmark = pytest.mark.usefixtures("database")

ADMIN = "/admin/modelconfigs/modelconfig/"


def analysis_defaults():
    return list(ModelConfig.objects.filter(is_analysis_default=True))


def form(**fields):
    return {
        **{"name": "m", "provider": "custom", "model": "chat-1", "capability": "chat"},
        **{"enabled": "on", "timeout_s": 30, "concurrency": 8, "currency": "CNY"},
        **fields,
    }


def test_a_second_analysis_default_clears_the_first():
    ModelConfigFactory(is_analysis_default=True)
    second = ModelConfigFactory(is_analysis_default=True)
    assert analysis_defaults() == [second]


@pytest.mark.parametrize("unfit", [{"enabled": False}, {"capability": "embedding"}])
def test_only_an_enabled_chat_model_can_be_the_analysis_default(unfit):
    first = ModelConfigFactory(is_analysis_default=True)
    with pytest.raises(ValidationError):
        ModelConfigFactory(is_analysis_default=True, **unfit)
    with pytest.raises(IntegrityError):
        ModelConfig.objects.filter(pk=first.pk).update(**unfit)
    assert analysis_defaults() == [first]


def test_a_bulk_update_cannot_make_two_defaults():
    ModelConfigFactory.create_batch(2)
    with pytest.raises(IntegrityError):
        ModelConfig.objects.update(is_analysis_default=True)


def test_concurrent_saves_leave_one_default():
    def promote(config):
        config.is_analysis_default = True
        config.save()
        connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(promote, ModelConfigFactory.create_batch(8)))
    assert len(analysis_defaults()) == 1


def test_a_key_is_encrypted_and_cannot_be_pointed_elsewhere():
    config = ModelConfigFactory()
    assert KEY not in str(list(ModelConfig.objects.values()))
    assert config.key() == KEY
    ModelConfig.objects.filter(pk=config.pk).update(base_url="http://127.0.0.1:10/v1")
    config.refresh_from_db()
    with pytest.raises(UnusableKey):
        config.key()


def test_the_admin_moves_the_default_and_never_shows_the_key(signed_in):
    admin = signed_in("administrator")
    ModelConfigFactory(is_analysis_default=True)
    admin.post(f"{ADMIN}add/", form(provider="deepseek", key=KEY, is_analysis_default="on"))
    [config] = analysis_defaults()
    assert (config.name, config.url, config.key()) == ("m", "https://api.deepseek.com", KEY)
    for page in (ADMIN, f"{ADMIN}{config.pk}/change/", f"{ADMIN}{config.pk}/history/"):
        text = admin.get(page).text
        assert KEY not in text
        assert config.sealed_key not in text


def test_the_admin_wants_the_key_again_for_another_host(signed_in):
    admin, config = signed_in("administrator"), ModelConfigFactory()
    page = f"{ADMIN}{config.pk}/change/"
    assert "请重新输入密钥" in admin.post(page, form(base_url="http://127.0.0.1:10/v1")).text
    assert admin.post(page, form(base_url="http://127.0.0.1:9/v2")).status_code == 302
    config.refresh_from_db()
    assert config.key() == KEY


def test_the_admin_explains_a_disabled_default(signed_in):
    fields = form(provider="qwen", enabled="", is_analysis_default="on")
    assert "只有已启用的对话模型" in signed_in("administrator").post(f"{ADMIN}add/", fields).text


def test_builtin_can_be_the_default_but_cannot_be_deleted(signed_in):
    admin, builtin = signed_in("administrator"), ModelConfig.objects.get(name="builtin")
    admin.post(f"{ADMIN}{builtin.pk}/change/", {"enabled": "on", "is_analysis_default": "on"})
    admin.post(ADMIN, {"action": "delete_selected", "_selected_action": builtin.pk, "post": "yes"})
    assert analysis_defaults() == [builtin]


@pytest.mark.parametrize(
    ("capability", "response", "said"),
    [
        ("chat", completion("OK"), "连接正常"),
        ("chat", refusal(401, f"bad key {KEY}"), "拒绝了密钥"),
        ("chat", Response("<html></html>"), "/v1"),
        ("embedding", Response({"data": [{"embedding": [0.1]}]}), "连接正常"),
    ],
)
def test_the_connection_test_says_what_is_wrong(signed_in, server, capability, response, said):
    config = ModelConfigFactory(base_url=server.url, capability=capability)
    server.script = [response]
    action = {"action": "test_connection", "_selected_action": config.pk}
    page = signed_in("administrator").post(ADMIN, action, follow=True).text
    assert said in page
    assert KEY not in page


def test_save_and_test_does_both(signed_in, server):
    server.script = [completion("OK")]
    fields = form(base_url=f"{server.url}/chat/completions", _test="1")
    assert "连接正常" in signed_in("administrator").post(f"{ADMIN}add/", fields, follow=True).text
    assert server.requests[0].path == "/v1/chat/completions"


def test_add_model_reads_the_key_once(command, monkeypatch):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    options = ["--base-url", "http://localhost:11434/v1", "--model", "x", "--api-key-env", "MY_KEY"]
    printed = command("add_model", "local", *options, "--analysis-default")
    [config] = analysis_defaults()
    assert (printed, config.key()) == (f"{config.pk}\n", KEY)
    # Ollama cuts long prompts silently, so its small default window is assumed.
    assert config.prompt_tokens < 4096


@pytest.mark.parametrize(
    ("name", "url", "extra", "cause"),
    [
        ("builtin", "http://localhost/v1", [], "已存在"),
        ("m", "localhost:8000", [], "http://"),
        ("m", "http://localhost/v1", ["--api-key-env", "NOT_SET"], "NOT_SET"),
    ],
)
def test_add_model_names_the_cause(command, name, url, extra, cause):
    with pytest.raises(CommandError, match=cause):
        command("add_model", name, "--base-url", url, "--model", "x", *extra)
    assert ModelConfig.objects.count() == 1
