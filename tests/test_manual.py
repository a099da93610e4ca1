"""Every example, and every snippet of the manual, runs, with training shortened."""

import dataclasses
import functools
import json
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from typer.testing import CliRunner

from dialog_bench import cli
from dialog_bench.experiments import guesswhat_experiment
from dialog_bench.sweeps import sweep_file, workers
from dialog_envs.guesswhat import simulate_games
from dialog_envs.guesswhat.game.scenes import decode_scene
from tests.support.sizes import JIT

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
MAX_FRAMES = 300
OLD_FILES = ["--old-file=.venv/.installed", "--old-file=.venv/.installed-dev"]
SHORTER_COMMANDS = {
    "fit-reward": "--set updates=2",
    "designworld experiment": "--seeds 2 --epochs 2 --dialogs 3 --test-dialogs 3 --w2 0.3",
    "guesswhat experiment": "--seeds 1 --updates 2 --test-dialogs 1000 --p-nc 0.4",
}
SHORTER_SCRIPTS = {"155_000": "100", "20_000": "100", ": 4000,": ": 50,", ": 300,": ": 5,", ": 50,": ": 5,"}


@pytest.fixture(autouse=True)
def shorten_training(tmp_path, monkeypatch):
    def shorten(learn):
        @functools.wraps(learn)
        def learn_briefly(self, total_timesteps, *args, **kwargs):
            return learn(self, min(total_timesteps, MAX_FRAMES), *args, **kwargs)

        return learn_briefly

    def read_short_sweep(path, read=sweep_file.read_sweep_file):
        short = {"frames": MAX_FRAMES, "eval_episodes": 100, "cloning_epochs": 1}
        specs = read(path)
        return [dataclasses.replace(spec, **short) for spec in specs if spec.seed < specs[0].seed + 2]

    for base in (OnPolicyAlgorithm, OffPolicyAlgorithm):
        monkeypatch.setattr(base, "learn", shorten(base.learn))
    monkeypatch.setattr(sweep_file, "read_sweep_file", read_short_sweep)
    monkeypatch.setattr(guesswhat_experiment, "_DETECTOR_BATCHES", 3)
    monkeypatch.setattr(workers, "run_local_jobs", lambda jobs, _: ((job.spec, workers.run_job(job)) for job in jobs))
    monkeypatch.setattr("dialog_bench.algorithms.use_one_thread", lambda: None)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_command(tmp_path, monkeypatch):
    """A function that runs a line of the manual in this process, with short training, in a copy of the checkout."""
    for directory in ("sweeps", "tools", "benchmarks", "docs/results", "examples/laptops"):
        shutil.copytree(ROOT / directory, directory)
    shutil.copy(ROOT / "Makefile", ".")
    monkeypatch.syspath_prepend(ROOT / "benchmarks")

    def run(line):
        words = shlex.split(line, comments=True)
        program, *arguments = [str(each) for word in words for each in (Path().glob(word) if "*" in word else [word])]
        program = program.removeprefix(".venv/bin/")
        if program == "make":
            plan = ["make", "--dry-run", "--silent", "--always-make", *OLD_FILES, *arguments]
            for command in subprocess.check_output(plan, text=True).splitlines():
                run(command)
        elif program == "python" and arguments[0] == "-c":
            exec(arguments[1], {})
        elif program == "python":
            script = Path(arguments[0])
            script.write_text(
                re.sub("|".join(SHORTER_SCRIPTS), lambda size: SHORTER_SCRIPTS[size[0]], script.read_text())
            )
            monkeypatch.setattr("sys.argv", arguments)
            runpy.run_path(str(script), run_name="__main__")
        elif program != "pytest":  # That would repeat this test run.
            assert program == "dialog-bench"
            arguments += [word for name, extra in SHORTER_COMMANDS.items() if name in line for word in extra.split()]
            assert CliRunner().invoke(cli.app, arguments, catch_exceptions=False).exit_code == 0, line

    return run


def list_code_blocks(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [(language, code) for language, code in blocks if language != "text"]


@pytest.mark.parametrize("page", [page for page in PAGES if list_code_blocks(page)], ids=lambda page: page.name)
def test_snippets_of_page_run_in_order(page, run_command, request, monkeypatch):
    if not JIT and any(language == "sh" for language, _ in list_code_blocks(page)):
        pytest.skip("its commands take too long without the JIT")
    all_code, namespace = "".join(code for _, code in list_code_blocks(page)), {"__name__": "__main__"}
    if re.search("multiwoz:(val|test)|data/val", all_code):  # copies in the cache, so that nothing is downloaded
        shutil.copytree(request.getfixturevalue("shared_data") / "multiwoz", "data")
        monkeypatch.setenv("DIALOG_ENVS_CACHE", "data")
    if "scenes.jsonl" in all_code:
        scenes = (decode_scene(scene) | {"guesswhat_split": "test"} for scene in simulate_games(20).scenes)
        Path("scenes.jsonl").write_text("\n".join(map(json.dumps, scenes)))
    for language, code in list_code_blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "toml":  # its first line names the file
            Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
        else:
            assert language == "sh"
            for line in code.replace("\\\n", " ").splitlines():
                run_command(line)


def test_make_reproduce_has_every_sweep_and_benchmark_that_the_manual_cites():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    recipe = subprocess.check_output(["make", "--dry-run", "reproduce", "SCENES=x"], text=True, cwd=ROOT)
    cited = set(re.findall(r"\b(?:benchmarks|sweeps)/[\w-]+\.(?:py|toml)", manual))
    assert cited and not [path for path in cited if path not in recipe]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_example_runs_and_prints(example, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_scripts_and_make_targets_exist(page):
    text = page.read_text(encoding="utf-8")
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
    for script in re.findall(r"\b(?:tools|benchmarks|examples|sweeps)/[\w-]+\.\w+", text):
        assert (ROOT / script).exists()
    for target in re.findall(r"(?:^|`)make ([\w./-]+)", text, re.M):
        assert target in " ".join(re.findall(r"^(\w[^:=\n]*):", (ROOT / "Makefile").read_text(), re.M)).split()


def test_api_reference_is_complete_and_current():
    generator = runpy.run_path(str(ROOT / "tools" / "generate_api_reference.py"))
    expected = generator["generate_reference"]()  # It raises for an undocumented parameter.
    assert (ROOT / "docs" / "api.md").read_text(encoding="utf-8") == expected, "run tools/generate_api_reference.py"
