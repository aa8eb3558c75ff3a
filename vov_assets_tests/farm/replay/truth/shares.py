"""Whose turn it is. The lowest rank goes first."""

from collections import Counter, deque

MEMORY_SECONDS = 7200


class GroupShares:
    """Ranks groups by what they run now, over their weight."""

    def __init__(self, farm):
        self.weights, self.by_cores, self.running = farm.weights, farm.shares_cores, Counter()

    def count(self, attempt, sign, time):
        self.running[attempt.group] += sign * (attempt.cores if self.by_cores else 1)

    def advance(self, time):
        """Nothing is remembered."""

    def rank(self, attempt):
        return self.running[attempt.group] / self.weights[attempt.group]


class UserShares:
    """Ranks groups, then their users, as Accelerator does.

    The rank is (share of the running jobs - target) + alpha * (share of the last two hours - target). Users of a group
    have equal targets, so there the target does not change the order.
    """

    def __init__(self, farm):
        self.alpha = farm.fairshare_alpha
        groups = {user.group for user in farm.users}
        self.targets = {group: farm.weights[group] / sum(farm.weights[g] for g in groups) for group in groups}
        # By user, by group, and under None for the farm. The job seconds up to a time are running * time + offset.
        self.running, self.offset = Counter(), Counter()
        self.now, self.readings = 0, deque([(0, Counter())])

    def count(self, attempt, sign, time):
        for owner in (attempt.user, attempt.group, None):
            self.running[owner] += sign
            self.offset[owner] -= sign * time

    def advance(self, time):
        self.now = time
        if time >= self.readings[-1][0] + 120:
            self.readings.append((time, Counter({owner: self._used(owner) for owner in self.running})))
            while self.readings[1][0] <= time - MEMORY_SECONDS:
                self.readings.popleft()

    def rank(self, attempt):
        group = self._share(attempt.group, None) - (1 + self.alpha) * self.targets[attempt.group]
        return group, self._share(attempt.user, attempt.group)

    def _share(self, owner, parent):
        before = self.readings[0][1]
        recent = (self._used(owner) - before[owner]) / max(self._used(parent) - before[parent], 1)
        return self.running[owner] / max(self.running[parent], 1) + self.alpha * recent

    def _used(self, owner):
        return self.running[owner] * self.now + self.offset[owner]
