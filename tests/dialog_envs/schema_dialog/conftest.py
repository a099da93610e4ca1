import gymnasium as gym
import pytest

from dialog_envs.schema_dialog import Domain

CAFES = [
    {"name": "Alder", "area": "north", "drink": "tea", "price": "3", "phone": "111"},
    {"name": "Birch", "area": "north", "drink": "tea", "price": "5", "phone": "222"},
    {"name": "Cedar", "area": "north", "drink": "coffee", "price": "10", "phone": "333"},
    {"name": "Elm", "area": "south", "drink": "coffee", "price": "4", "phone": None},
]


@pytest.fixture(scope="session")
def cafe():
    """Its slots are name 0, area 1, drink 2, price 3, phone 4, seats 5 and day 6."""
    return Domain(
        name="cafe",
        table=CAFES,
        key="name",
        constraints=["area", "drink", "price"],
        requestable=["phone", "price"],
        comparisons={"price": "at_most"},
        booking={"seats": ["1", "2", "3"], "day": ["monday", "friday"]},
    )


class ScriptedDialog:
    """One dialog about the cafes, whose actions are given by name."""

    def __init__(self, domain, parts, seed=0, **options):
        self.env = gym.make("SchemaDialog-v0", domains=domain, **{"initiative": 1.0} | options)
        self.observation, _ = self.env.reset(seed=seed, options={"goal": {domain.name: parts}})
        self.rewards, self.is_terminated, self.info = [], False, {}

    def act(self, *names):
        """Return the last turn's acts, without their domain."""
        for name in names:
            action = self.env.describe_actions().index(name)
            self.observation, reward, self.is_terminated, _, self.info = self.env.step(action)
            self.rewards.append(reward)
        return self.get_acts(-1)

    def get_acts(self, turn_index):
        acts = self.env.transcript()[turn_index].acts
        return [" ".join(part for part in (act[0], *act[2:]) if part not in ("none", "?")) for act in acts]

    def get_feature(self, name):
        return self.observation[self.env.observation_names.index(name)]


@pytest.fixture
def start_dialog(cafe):
    def start(parts, **options):
        """Use the first seed at which the user has no optional behaviour: no change, alternative or early request."""
        for seed in range(100):
            dialog = ScriptedDialog(cafe, parts, seed, **options)
            user = dialog.env._batch.rows[0]["user"]
            if not (user["will_change_constraint"] or user["will_ask_alternative"] or user["requested"]):
                return dialog
        raise AssertionError("No seed has a plain user.")

    return start
