"""Forms of plugins and of front matter, each with whether Claude Code runs the hook in it."""

import json

from tests.support.hook_files import on, write

OPTION = {"type": "string", "title": "Key", "description": "A key"}
BAD_GUARD = {"PreToolUse": on("true", timeout="5")}
# By name: whether it runs, the manifest, the marketplace entry, and more keys of hooks.json.
PLUGINS = {
    "plain": (True, {}, {}, {}),
    "option": (True, {"userConfig": {"key": OPTION | {"sensitive": True}}}, {}, {}),
    "option-untitled": (False, {"userConfig": {"key": {"type": "string", "description": "A key"}}}, {}, {}),
    "option-enum": (False, {"userConfig": {"key": OPTION | {"enum": ["a"]}}}, {}, {}),
    "option-dash": (False, {"userConfig": {"a-key": OPTION}}, {}, {}),
    "needs-plain": (True, {"dependencies": ["plain"]}, {}, {}),
    "needs-jq": (False, {"dependencies": ["jq"]}, {}, {}),
    "needs-needy": (False, {"dependencies": [{"name": "needs-jq"}]}, {}, {}),
    "folder": (False, {"hooks": "./hooks"}, {}, {}),
    "comma": (False, '{"name": "comma",}', {}, {}),
    "bad-guard": (False, {"hooks": BAD_GUARD}, {}, {}),
    "bad-stop": (True, {"hooks": {"Stop": on("true", timeout="5")}}, {}, {}),
    "author": (True, {"author": "me"}, {"author": {"name": "me"}}, {}),
    "entry-author": (False, {}, {"author": "me"}, {}),
    "entry-source": (False, {}, {"source": "entry-source"}, {}),
    "entry-event": (False, {}, {"hooks": {"Done": on("true")}}, {}),
    "entry-empty": (False, {}, {"strict": False, "skills": []}, {}),
    "guard-outside": (False, {}, {}, {"PreToolUse": on("true")}),
    "stop-outside": (True, {}, {}, {"Stop": on("true")}),
    "description": (False, {}, {}, {"description": None}),
}
_HOOKS = "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch NAME\n"
# By name: whether it runs, and the front matter.
SKILLS = {
    "colon": (True, f"description: Use when: asked\n{_HOOKS}"),
    "colon-and-block": (False, f"description: Use when: asked\nnotes: |\n  More\n{_HOOKS}"),
    "quotes": (False, f'description: "This" and that\n{_HOOKS}'),
    "unindented": (False, f'description: "This\nand that"\n{_HOOKS}'),
    "indented": (True, f'description: "This\n  and that"\n{_HOOKS}'),
    "tabs": (True, _HOOKS.replace("  ", "\t")),
    "word-off": (True, f"{_HOOKS}          statusMessage: off\n          timeout: 1e2\n"),
    "word-yes": (False, f"{_HOOKS}          once: yes\n"),
    "anchor": (True, "run: &run touch NAME\n" + _HOOKS.replace("touch NAME", "*run")),
    "dashes-before": (False, f"description: This --- that\n{_HOOKS}"),
    "dashes-after": (True, f"{_HOOKS}description: This --- that\n"),
}


def write_plugins(home):
    """Enable every plugin, and return the commands that run."""
    shop, config = home / "shop", home / ".claude"
    for name, (_, manifest, _, more) in PLUGINS.items():
        text = manifest if isinstance(manifest, str) else json.dumps({"name": name, **manifest})
        write(shop / name / ".claude-plugin/plugin.json", text)
        write(shop / name / "hooks/hooks.json", {"hooks": {"SessionStart": on(f"touch {name}")}, **more})
    entries = [{"name": name, "source": f"./{name}", **form[2]} for name, form in PLUGINS.items()]
    write(shop / ".claude-plugin/marketplace.json", {"name": "shop", "owner": {"name": "test"}, "plugins": entries})
    known = {"source": {"source": "directory", "path": str(shop)}, "installLocation": str(shop)}
    write(config / "plugins/known_marketplaces.json", {"shop": known | {"lastUpdated": "2026-01-01T00:00:00Z"}})
    write(config / "settings.json", {"enabledPlugins": {f"{name}@shop": True for name in PLUGINS}})
    return {f"touch {name}" for name, form in PLUGINS.items() if form[0]}


def write_skills(project):
    """Write every skill, and return the commands that run."""
    for name, (_, front) in SKILLS.items():
        write(project / ".claude/skills" / name / "SKILL.md", f"---\n{front.replace('NAME', name)}---\nWork.\n")
    return {f"touch {name}" for name, form in SKILLS.items() if form[0]}
