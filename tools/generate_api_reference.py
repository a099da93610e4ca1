"""Write docs/api.md from the docstrings of the public names.

python tools/generate_api_reference.py
"""

import annotationlib
import importlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from dialog_common.atomic_files import write_file

OUTPUT_PATH = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = ("dialog_envs", "reward_wrappers", "dialog_bench")
PUBLIC_NAMES = {  # None stands for the module's `__all__`.
    "dialog_envs": None,
    "dialog_envs.adapters.gym_env": ["DialogEnv"],
    "dialog_envs.adapters.vector_env": ["DialogVectorEnv"],
    "dialog_envs.multiwoz": None,
    "dialog_envs.multiwoz.task": ["MultiWOZ", "MultiWOZConvLab"],
    "dialog_envs.multiwoz.corpus": None,
    "dialog_envs.schema_dialog": None,
    "dialog_envs.schema_dialog.task": ["SchemaDialog", "MultiWOZSchema"],
    "dialog_envs.serving": None,
    "dialog_envs.designworld": None,
    "dialog_envs.designworld.together": ["train_together"],
    "dialog_envs.guesswhat": None,
    "reward_wrappers": None,
    "reward_wrappers.frozen.settings": ["FitSettings"],
    "reward_wrappers.online.learner": ["OnlineSettings"],
    "dialog_bench.runs": ["load_model"],
    "dialog_bench.warm_start": ["load_demonstrations", "clone_behaviour", "DemonstrationBuffer"],
    "dialog_envs.core.task": ["Task", "Seat", "Turn"],
    "dialog_envs.core.state": ["state_dtype"],
    "dialog_envs.core.jit": ["compiled"],
    "dialog_envs.core.rng": ["uniform", "chance", "below", "normal", "shuffle"],
    "dialog_envs.core.checks": ["one_of", "real_number"],
    "dialog_envs.core.policies": ["HandWritten"],
}


def list_public_objects() -> Iterator[tuple[str, str, object]]:
    """Yield the module name, the name and the object of each public class and function."""
    for module_name, names in PUBLIC_NAMES.items():
        module = importlib.import_module(module_name)
        for name in names or module.__all__:
            if callable(getattr(module, name)):
                yield module_name, name, getattr(module, name)


def list_members(cls: type) -> Iterator[tuple[str, object]]:
    """Yield the public members that have a docstring of their own, except those of a base with its own entry."""
    listed = [each for _, _, each in list_public_objects()]
    for base in cls.__mro__:
        if base is cls or (base not in listed and base.__module__.startswith(PACKAGES)):
            for name, member in vars(base).items():
                is_routine = isinstance(member, property) or inspect.isfunction(getattr(member, "__func__", member))
                is_overridden = inspect.getattr_static(cls, name, None) is not member
                if is_routine and not name.startswith("_") and not is_overridden and getattr(cls, name).__doc__:
                    yield name, getattr(cls, name)


def list_parameters(obj: object) -> list[inspect.Parameter]:
    if isinstance(obj, property):
        return []
    is_plain_class = inspect.isclass(obj) and not issubclass(obj, tuple)
    signature = inspect.signature(
        obj.__init__ if is_plain_class else obj, annotation_format=annotationlib.Format.STRING
    )
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    return [] if is_plain_class and obj.__init__ is object.__init__ else parameters


def parse_docstring(obj: object) -> tuple[str, dict[str, str]]:
    """Return the description, and the text of each parameter, which a class can inherit."""
    description, parameters = "", {}
    owners = (
        [base for base in reversed(obj.__mro__) if base.__module__.startswith(PACKAGES)]
        if inspect.isclass(obj)
        else [obj]
    )
    for owner in owners:
        description, *entries = re.split(r"^:param ", inspect.cleandoc(owner.__doc__ or ""), flags=re.M)
        parameters |= {entry.partition(":")[0]: " ".join(entry.partition(":")[2].split()) for entry in entries}
    return description.strip(), parameters


def format_entry(heading: str, name: str, obj: object) -> str:
    """Return one section. Raises if the description or a parameter is undocumented."""
    description, texts = parse_docstring(obj)
    parameters = list_parameters(obj)
    missing = [each.name for each in parameters if each.name not in texts]
    if missing or not description:
        raise ValueError(f"The docstring of {name} lacks {missing or 'a description'}.")
    lines = [f"{heading} `{name}`", "", description, ""]
    for parameter in parameters:
        unannotated = parameter.replace(annotation=parameter.empty)
        entry = f"- `{unannotated}`: {texts[parameter.name]}"
        lines += textwrap.wrap(entry, 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines).rstrip() + "\n"


def generate_reference() -> str:
    sections = [
        "# API reference\n\n`python tools/generate_api_reference.py` generates this page from the docstrings.\n"
    ]
    current_module = None
    for module_name, name, obj in list_public_objects():
        if module_name != current_module:
            sections.append(f"## `{module_name}`\n")
            current_module = module_name
        sections.append(format_entry("###", name, obj))
        if inspect.isclass(obj):
            sections += [format_entry("####", f"{name}.{each}", member) for each, member in list_members(obj)]
    return "\n".join(sections)


if __name__ == "__main__":
    write_file(OUTPUT_PATH, generate_reference(), overwrite=True)
