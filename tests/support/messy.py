"""Settings files written the many ways that people and programs write them, from a seeded `random.Random`."""

import json
import re

import tomlkit

COMMANDS = [
    "./guard.sh",
    "jq -r \".tool_input.command\" | grep -q 'rm -rf' && exit 2",
    '"$PROJECT_DIR"/hooks/café.py --level=2',
    "echo one\necho two # three",
    "\nprintf '%s\\n' done",
    "grep -E 'a|b' // not a comment /* nor this */",
    'C:\\new\\table "x"',
    "notify \t 😀",
]


def messy_json(value, random, comments=False):
    newline, indent = random.choice(["\n", "\n", "\r\n"]), random.choice(["  ", "    ", "\t", ""])
    gap, flat, ascii_only = random.choice([" ", " ", ""]), random.choice([0, 0, 0.3, 1]), random.random() < 0.3

    def remark(line_end):
        if not comments or random.random() < 0.75:
            return random.choice(["", "", "", " "]) if line_end else ""
        return random.choice([' // a, "b" ] ', " /* c, } */"]) if line_end else "/* d, */"

    def spell(value, depth):
        if not isinstance(value, dict | list):
            text = json.dumps(value, ensure_ascii=ascii_only)
            return text.replace("/", "\\/") if random.random() < 0.1 else text
        opener, closer = "{}" if isinstance(value, dict) else "[]"
        if isinstance(value, dict):
            items = [f"{json.dumps(key)}:{gap}{spell(inner, depth + 1)}" for key, inner in value.items()]
        else:
            items = [spell(inner, depth + 1) for inner in value]
        if random.random() < flat or (not items and random.random() < 0.6):
            pad = random.choice(["", gap])
            return opener + pad + f",{gap}".join(item + remark(False) for item in items) + pad + closer
        lines = [f"{item}{',' * (at + 1 < len(items))}{remark(True)}" for at, item in enumerate(items)]
        body = "".join(newline + indent * (depth + 1) + line for line in lines)
        return opener + remark(True) + body + newline + indent * depth + closer

    top = f"// mine{newline}" if comments and random.random() < 0.3 else ""
    return top + spell(value, 0) + random.choice([newline, newline, "", newline * 2])


def messy_toml(value, random):
    newline = random.choice(["\n", "\n", "\r\n"])

    def key(name):
        return name if re.fullmatch(r"[\w-]+", name, re.ASCII) and random.random() < 0.9 else json.dumps(name)

    def remark():
        return random.choice(["", "", "", " ", ' # a, "b" ]'])

    def string(text):
        basic = tomlkit.string(text).as_string()
        forms = [basic, f'""{basic}""', f'"""{newline}{basic[1:]}""']
        if "'''" not in text:
            forms.append(f"'''\n{text}'''".replace("\n", newline))
            forms += [] if text.startswith("\n") else [f"'''{text}'''".replace("\n", newline)]
        return random.choice(forms + ([] if re.search("['\n]", text) else [f"'{text}'"] * 3))

    def inline(value):
        if isinstance(value, dict):
            return "{ " + ", ".join(f"{key(name)} = {inline(inner)}" for name, inner in value.items()) + " }"
        if not isinstance(value, list):
            return string(value) if isinstance(value, str) else json.dumps(value)
        if random.random() < 0.5:
            return f"[{', '.join(map(inline, value))}]"
        commas = [","] * (len(value) - 1) + [random.choice([",", ""])]
        lines = [f"  {inline(item)}{comma}{remark()}" for item, comma in zip(value, commas, strict=False)]
        return newline.join([f"[{remark()}", *lines, "]"])

    def table(path, value):
        pairs, below = [], []
        for name, inner in value.items():
            header = ".".join([*path, key(name)])
            if isinstance(inner, dict) and inner and random.random() < 0.15:
                pairs += [f"{key(name)}.{key(part)} = {inline(item)}" for part, item in inner.items()]
            elif isinstance(inner, dict) and random.random() < 0.7:
                lines = table([header], inner)
                below += lines if lines[:1] == [""] and random.random() < 0.7 else ["", f"[{header}]{remark()}", *lines]
            elif inner and isinstance(inner, list) and isinstance(inner[0], dict) and random.random() < 0.7:
                below += [line for item in inner for line in ["", f"[[{header}]]{remark()}", *table([header], item)]]
            else:
                pairs.append(f"{key(name)} = {inline(inner)}{remark()}")
        return pairs + below

    return newline.join(table([], value)) + random.choice([newline, newline, "", newline * 2, f"{newline}# end"])
