"""Train both DesignWorld agents by Monte Carlo, as in English and Heeman (2005), and print one of their dialogs."""

import dialog_envs
from dialog_envs.designworld import hand_written, monte_carlo, policy_table

first, second = monte_carlo(seed=0).policies
print(policy_table({"agent 0": first, "agent 1": second, "hand-written": hand_written("unrestricted")}))

for name, partner in {"its own partner": second, "a hand-written partner": "restricted"}.items():
    result = dialog_envs.evaluate(first, "DesignWorld-v0", episodes=5000, partner=partner)
    print(f"With {name}: score {result['score']:.1f} in {result['length']:.1f} actions")

env = dialog_envs.make_aec("DesignWorld-v0", render_mode="human")
env.reset(seed=1)
policies = {"agent_0": first, "agent_1": second}
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    env.step(None if terminated else policies[agent].predict(observation["observation"])[0])
print(env.task.best_plan(env.goal()))
