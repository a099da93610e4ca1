"""Behaviour that needs a new process: imports, the compile cache and workers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import dialog_envs
import haggling

FIRST_REWARD_SCRIPT = """
import gymnasium as gym, haggling
env = gym.make("Haggling-v0", seat=0)
env.reset(seed=0, options={"gap": 1.0})
print(env.step(0)[1])
"""
TRAJECTORY_SCRIPT = """
import hashlib, sys, gymnasium as gym, dialog_envs
env = gym.make("dialog_envs:MultiWOZ-v0", render_mode="ansi")
steps = env.reward_descriptor.record(dialog_envs.random_policy("MultiWOZ-v0", seed=0), episodes=40)
env.reset(seed=0)
print(hashlib.sha256(steps["observations"].tobytes() + env.render().encode()).hexdigest(), "torch" in sys.modules)
"""


def start_script(code, directory=None, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_DISABLE_JIT"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code], cwd=directory, env=inherited | variables, **pipes)


def wait_for_result(process):
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == 0, stderr
    return stdout.strip(), "Compiling" in stderr


@pytest.fixture
def install_directory(tmp_path):
    """A copy of the example task and the package, with no cache."""
    for package in (haggling, dialog_envs):
        source = Path(package.__file__).parent
        shutil.copytree(source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__", "weights"))
    return tmp_path


def test_importing_loads_no_torch_and_compiles_nothing(install_directory):
    code = "import sys, dialog_envs; print('torch' in sys.modules)"
    assert wait_for_result(start_script(code, install_directory)) == ("False", False)
    assert not list(install_directory.rglob("*.nbi"))


def test_cache_supports_concurrent_writers_and_is_invalidated_by_edit(install_directory):
    assert {
        wait_for_result(process)[0]
        for process in [start_script(FIRST_REWARD_SCRIPT, install_directory) for _ in range(3)]
    } == {"-0.1"}
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.1", False)
    rules = install_directory / "haggling/rules.py"
    rules.write_text(rules.read_text().replace("-= 0.1", "-= 0.25"))
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.25", True)


def test_edit_in_subpackage_or_json_table_invalidates_cache(install_directory):
    subpackage = install_directory / "haggling" / "costs"
    subpackage.mkdir()
    (subpackage / "table.json").write_text("0.5")
    source = "import json, pathlib\nCOST = 1 * json.loads(pathlib.Path(__file__).with_name('table.json').read_text())\n"
    (subpackage / "__init__.py").write_text(source)
    rules = install_directory / "haggling/rules.py"
    rules.write_text("from haggling.costs import COST\n" + rules.read_text().replace("-= 0.1", "-= COST"))
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.5", True)
    (subpackage / "table.json").write_text("0.25")
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.25", True)
    (subpackage / "__init__.py").write_text(source.replace("1 *", "3.0 *"))
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.75", True)


def test_cache_key_of_shipped_task_covers_its_whole_package(install_directory):
    script = (
        "import sys, dialog_envs.multiwoz.corpus.download as module; from dialog_envs.core import jit;"
        "print(jit._compute_task_digest(jit._find_task_directory(module)))"
    )
    digests = {wait_for_result(start_script(script, install_directory))[0]}
    for name in ("multiwoz/data/actions.json", "multiwoz/rules.py", "core/rng.py", "engine/loops.py"):
        with (install_directory / "dialog_envs" / name).open("a") as file:
            file.write("\n")
        digests.add(wait_for_result(start_script(script, install_directory))[0])
    assert len(digests) == 5


def test_damaged_or_unwritable_cache_is_recompiled(install_directory):
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.1", True)
    data_files = sorted(install_directory.rglob("*.nbc"))
    truncated, corrupted, missing = data_files[:3]
    truncated.write_bytes(truncated.read_bytes()[:100])
    content = corrupted.read_bytes()
    corrupted.write_bytes(content[:2000] + bytes(200) + content[2200:])
    missing.unlink()
    max(install_directory.rglob("*.nbi")).write_bytes(b"\x80\x05damaged")
    # With this limit, a write to a regular file raises OSError, as it does on a full disk.
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert wait_for_result(start_script(limit_file_size + FIRST_REWARD_SCRIPT, install_directory)) == ("-0.1", True)
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.1", True)
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory)) == ("-0.1", False)


def test_human_rendering_works_on_ascii_console():
    script = (
        "import gymnasium as gym; env = gym.make('dialog_envs:MultiWOZ-v0', render_mode='human');"
        "env.reset(options={'goal': {'taxi': {'info': {'departure': 'caf\\u0394', 'destination': 'ely',"
        "'leaveAt': '10:00'}, 'reqt': ['phone']}}}); env.render()"
    )
    assert "caf?" in wait_for_result(start_script(script, PYTHONIOENCODING="ascii"))[0]


def test_qualified_id_imports_the_registering_module(install_directory):
    script = "import dialog_envs; print(type(dialog_envs.expert('haggling:Haggling-v0')).__name__)"
    assert wait_for_result(start_script(script, install_directory))[0] == "ConstantPolicy"


def test_env_runs_without_writable_cache_directory(install_directory):
    cache_path = install_directory / "dialog_envs/engine/__pycache__"
    cache_path.touch()  # Unlike permissions, a file with the directory's name also applies to root.
    variables = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(cache_path / "missing"))
    assert wait_for_result(start_script(FIRST_REWARD_SCRIPT, install_directory, **variables)) == ("-0.1", True)
    assert not list(install_directory.rglob("*.nbi"))


def test_trajectory_is_independent_of_hash_seed_and_jit():
    settings = [{"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2", "NUMBA_DISABLE_JIT": "1", "PYTHONWARNINGS": "error"}]
    (outcome,) = {wait_for_result(start_script(TRAJECTORY_SCRIPT, **variables))[0] for variables in settings}
    assert outcome.endswith("False")


def test_worker_processes_find_the_env_by_its_qualified_id():
    qualified, native = "dialog_envs:MultiWOZ-v0", dialog_envs.make_sb3_vec("dialog_envs:MultiWOZ-v0", 1, seed=[4])
    workers = make_vec_env(qualified, 1, seed=4, vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"})
    try:
        np.testing.assert_equal(workers.reset(), native.reset())
        assert workers.get_attr("reward_descriptor")[0].layout == native.reward_descriptor.layout
    finally:
        workers.close()


def test_make_vec_with_wrappers_requires_sync_mode():
    wrappers = [gym.wrappers.RecordEpisodeStatistics]
    with pytest.raises(gym.error.Error, match="wrappers"):
        gym.make_vec("MultiWOZ-v0", 2, wrappers=wrappers)
    envs = gym.make_vec("MultiWOZ-v0", 2, wrappers=wrappers, vectorization_mode="sync")
    assert envs.reset(seed=0)[0].shape == (2, 392)


def test_binary_observations_use_one_byte_per_value():
    env = gym.make("MultiWOZ-v0")
    assert env.observation_space == gym.spaces.MultiBinary(392)
    assert env.reset(seed=0)[0].nbytes == 392
