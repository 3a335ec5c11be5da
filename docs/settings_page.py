"""Prints `settings.md` from the declarations: python docs/settings_page.py > docs/settings.md"""

import kd_engine as kd

print("""# Settings

Each is a field of `DLGAConfig`, and a keyword to `Model` and `KDWidget`. A resume-safe one may
change during a run. A restart keeps the trained surrogate unless one in the group `surrogate`
changes.

| setting | default | meaning | group | resume-safe |
|---|---|---|---|---|""")
for s in kd.DLGAConfig.settings().values():
    choices = ", ".join(f"`{choice}`" for choice in s.schema.get("enum", ()))
    meaning = s.help.replace("*", r"\*") + (f" One of {choices}." if choices else "")
    print(f"| `{s.name}` | `{s.default}` | {meaning} | {s.group} | {'yes' * s.resume_safe} |")
classic = kd.DLGAConfig.classic()
changed = [f"`{s.name}={getattr(classic, s.name)!r}`" for s in classic.differences(kd.DLGAConfig())]
print(f"\n`DLGAConfig.classic()` sets {', '.join(changed)}.")
