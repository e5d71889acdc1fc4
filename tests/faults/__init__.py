"""Breaks a real control plane and two replicas of Berth, in seeded ways, while pods come and go.

After each fault every pod that fits must be bound, nothing may be overbooked, and each Berth's
cache must equal a fresh list. The soak injects nothing, and watches Berth's memory instead.
docs/faults.md gives the method.
"""


class Violation(Exception):
    """Berth broke a promise."""
