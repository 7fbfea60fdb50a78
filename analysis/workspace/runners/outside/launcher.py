"""A runner's working folder and environment: its own, and no more than it needs."""

import json
import os
import shutil
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from analysis.workspace.models import Conversation, RunnerConfig
from analysis.workspace.runners.outside.link import Launch
from config.lib.errors import Refusal
from config.lib.text import as_id

_QWEN_ARGUMENTS: dict[str, list[str]] = {
    RunnerConfig.Kind.ACP: ["--acp"],
    RunnerConfig.Kind.JSON: [
        "-o",
        "stream-json",
        "--include-partial-messages",
        "--mcp-config",
        "{mcp_config}",
    ],
    RunnerConfig.Kind.TEXT: ["--mcp-config", "{mcp_config}"],
}
# Every built-in tool of version 0.24.4.
_QWEN_TOOLS = """agent artifact ask_user_question create_sub_session cron_create cron_delete
    cron_list display_image edit enter_plan_mode enter_worktree exec exit_plan_mode exit_worktree
    get_goal glob grep_search image_gen list_agents list_directory loop_wakeup lsp monitor
    notebook_edit omni_caption_audio omni_caption_image omni_clip_audio omni_clip_image
    omni_clip_video omni_convert_image omni_downsample_audio omni_downsample_image
    omni_downscale_video omni_extract_audio omni_extract_keyframes omni_ocr_image
    omni_recall_media_memory omni_transcribe_audio omni_understand_video_segments propose_goal
    read_file read_mcp_resource record_artifact record_source report_findings request_shutdown
    run_shell_command save_memory send_message skill structured_output task_create task_list
    task_stop task_update team_create team_delete team_plan_approval todo_write tool_call
    tool_search update_goal web_fetch web_search workflow write_file zoom_image"""
_QWEN_SETTINGS = {
    "security": {"auth": {"selectedType": "openai"}},
    "general": {"enableAutoUpdate": False, "preventSystemSleep": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "ui": {"enableFollowupSuggestions": False},
    "tools": {"toolSearch": {"enabled": False}, "disabled": _QWEN_TOOLS.split()},
    "permissions": {"deny": _QWEN_TOOLS.split(), "allow": ["mcp__yanpan"]},
}


def launch_for(runner: RunnerConfig, conversation: Conversation) -> Launch:
    folder = conversation.runners_folder / str(runner.pk)
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        _clear_deleted(conversation.runners_folder.parent)
    command = list(runner.command)
    environment = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "LANG": "C.UTF-8",
        "TZ": settings.TIME_ZONE,
    }
    if model := runner.model:
        if not model.enabled:
            raise Refusal(_("“%s” is not an enabled chat model.") % model.name)
        environment |= {
            "OPENAI_BASE_URL": model.url,
            "OPENAI_MODEL": model.model,
            "OPENAI_API_KEY": model.key() or "none",
        }
    if runner.preset == RunnerConfig.Preset.QWEN:
        command += _QWEN_ARGUMENTS[runner.kind]
        environment |= {"QWEN_CODE_DISABLE_PRECONNECT": "1", "QWEN_CODE_LEGACY_MCP_BLOCKING": "1"}
        _write_settings(folder / ".qwen")
    return Launch(command, runner.url, folder, environment)


def swap_last_turn(launch: Launch, turn: int) -> int:
    """Note this turn in the runner's folder, and return the one that was noted before."""
    mark = launch.folder.with_suffix(".turn")
    before = mark.read_text("ascii") if mark.exists() else ""
    mark.write_text(str(turn), "ascii")
    return as_id(before) or 0


def _clear_deleted(folders: Path) -> None:
    """A conversation that was deleted through another machine has left its folder here."""
    here = list(folders.iterdir())
    kept = set(Conversation.objects.values_list("pk", flat=True))
    for folder in here:
        if as_id(folder.name) not in kept:
            shutil.rmtree(folder, ignore_errors=True)


def _write_settings(folder: Path) -> None:
    """The runner may have left links here, and we must not write to where they lead."""
    if folder.is_symlink():
        folder.unlink()
    folder.mkdir(exist_ok=True)
    (file := folder / "settings.json").unlink(missing_ok=True)
    with file.open("x", encoding="utf-8") as opened:
        json.dump(_QWEN_SETTINGS, opened)
