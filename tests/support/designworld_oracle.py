"""A brute-force reference implementation of DesignWorld's rules, independent of the compiled one."""

import itertools

ID = "DesignWorld-v0"
PROPOSE, ACCEPT, REJECT, INFORM, RELEASE = range(5)


def is_violated(preference, plan):
    has_type = any(item.split()[1] == preference["type"] for item in plan)
    return preference["trigger"] in plan and (not has_type if preference["wanted"] else has_type)


def compute_score(goal, plan, preferences=None):
    preferences = itertools.chain(*goal["preferences"]) if preferences is None else preferences
    return sum(goal["values"][item] for item in plan) - sum(
        preference["penalty"] for preference in preferences if is_violated(preference, plan)
    )


def find_best_item(goal, plan, preferences=None):
    unused = [item for item in goal["values"] if item not in plan]
    return max(unused, key=lambda item: compute_score(goal, [*plan, item], preferences))


def compute_greedy_score(goal, plan_size=5):
    plan = []
    for _ in range(plan_size):
        plan.append(find_best_item(goal, plan))
    return compute_score(goal, plan)


class Dialog:
    def __init__(self, goal):
        self.goal, self.plan, self.shared = goal, [], []
        self.seat, self.proposal, self.proposer, self.had_objection = 0, None, None, [False, False]

    def get_objections(self, seat):
        if self.proposal is None:
            return []
        private = [preference for preference in self.goal["preferences"][seat] if preference not in self.shared]
        return [
            preference
            for preference in private
            if is_violated(preference, [*self.plan, self.proposal]) and not is_violated(preference, self.plan)
        ]

    def get_known_preferences(self, seat):
        own_preferences = self.goal["preferences"][seat]
        return own_preferences + [preference for preference in self.shared if preference not in own_preferences]

    def get_bits(self, seat):
        pending, has_better_item = self.proposal is not None, False
        if pending:
            best = find_best_item(self.goal, self.plan, self.get_known_preferences(seat))
            scores = [
                compute_score(self.goal, [*self.plan, item], self.get_known_preferences(seat))
                for item in (best, self.proposal)
            ]
            has_better_item = scores[0] > scores[1]
        return [
            pending,
            self.proposer == seat,
            bool(self.get_objections(seat)),
            pending and self.had_objection[seat],
            has_better_item,
        ]

    def get_action_mask(self):
        can_answer = self.proposal is not None and self.proposer != self.seat
        return [self.proposal is None, can_answer, can_answer, bool(self.get_objections(self.seat)), True]

    def step(self, action):
        if action == RELEASE or not self.get_action_mask()[action]:
            self.seat = 1 - self.seat
        elif action == PROPOSE:
            self.proposal, self.proposer = (
                find_best_item(self.goal, self.plan, self.get_known_preferences(self.seat)),
                self.seat,
            )
            self.had_objection = [bool(self.get_objections(seat)) for seat in range(2)]
        elif action == INFORM:
            self.shared += self.get_objections(self.seat)
        else:
            self.plan += [self.proposal] * (action == ACCEPT)
            self.proposal = None
