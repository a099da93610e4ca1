BIN := .venv/bin
READY := .venv/.installed
DEV_READY := .venv/.installed-dev

.PHONY: demo test lint setup reproduce reproduce-sweeps reproduce-rewards reproduce-experiments reproduce-schema reproduce-speed

demo: $(READY)
	$(BIN)/dialog-bench demo

test: $(DEV_READY)
	$(BIN)/pytest -n auto --maxprocesses 4 -q

lint: $(DEV_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: $(DEV_READY)

$(READY): pyproject.toml .python-version
	sh tools/create_venv.sh
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(DEV_READY): $(READY)
	$(BIN)/python -m pip install --quiet -e ".[dev,ray,tensorboard]"
	touch $@

data/val.json.zip data/test.json.zip: | $(READY)
	$(BIN)/python -c "from dialog_envs.multiwoz.corpus import download_corpus; download_corpus('$(@F:.json.zip=)', 'data')"

# Reruns every published figure. Tables are printed, and files go to runs/. Runs of the same code there are reused.
# SCENES is a file of real GuessWhat scenes (docs/guesswhat-results.md); without it, that one table is left out.
# DOMAINS lists PyDial and Schema-Guided Dialogue sources (docs/schema-dialog-results.md), likewise.
SWEEPS := paper paper-grounded paper-settings suite mishearing rewards-ppo rewards-dqn designworld guesswhat schema-dialog
BENCH := $(BIN)/dialog-bench
export OMP_NUM_THREADS ?= 1

reproduce: reproduce-sweeps reproduce-rewards reproduce-experiments reproduce-schema reproduce-speed

reproduce-sweeps: $(READY) data/val.json.zip data/test.json.zip
	$(foreach name,$(SWEEPS),$(BENCH) sweep sweeps/$(name).toml --outdated retrain && $(BENCH) report runs/$(name) --overwrite &&) true
	$(BENCH) report runs/rewards-dqn --target 0.99 --overwrite
	$(BENCH) report runs/guesswhat --target 0.8 --overwrite
	$(BIN)/python tools/multiwoz_baselines.py data/test.json.zip data/val.json.zip
	$(BIN)/python tools/paper_table.py runs/paper runs/paper-grounded
	$(BIN)/python tools/suite_table.py runs/suite
	$(if $(SCENES),$(BIN)/python benchmarks/guesswhat_scenes.py $(SCENES) runs/guesswhat/*Vanilla*)

reproduce-rewards: $(READY) data/val.json.zip data/test.json.zip
	$(BENCH) score-reward --demonstrations data/test.json.zip --plot runs/scores.png --overwrite
	$(BENCH) score-reward --demonstrations data/test.json.zip --negatives same-domain
	$(BIN)/python benchmarks/rewards_ablation.py data/val.json.zip data/test.json.zip
	$(BIN)/python benchmarks/rewards_safety.py

reproduce-experiments: $(READY)
	$(BENCH) designworld pairs
	$(BENCH) designworld policy
	$(BENCH) designworld experiment --out runs/designworld-experiment --overwrite
	for seed in 0 1 2 3 4; do $(BENCH) designworld together --seed $$seed --out runs/pair-$$seed --overwrite || exit; done
	$(BENCH) guesswhat experiment --out runs/guesswhat-experiment --overwrite

reproduce-schema: $(READY) data/val.json.zip
	$(BIN)/python tools/schema_baselines.py $(DOMAINS)
	$(BIN)/python benchmarks/schema_demonstrations.py data/val.json.zip
	$(BIN)/python tools/fixed_scripts.py
	$(foreach name,schema_sb3_defaults schema_sparse_reward schema_table_size,$(BIN)/python benchmarks/$(name).py &&) true

reproduce-speed: $(READY) data/val.json.zip
	$(BENCH) demo
	$(foreach name,rewards_speed designworld guesswhat speed startup serving,$(BIN)/python benchmarks/$(name).py &&) true
	$(BIN)/python benchmarks/paths.py data/val.json.zip
