"""Compares `berth explain` with the real kube-scheduler on seeded random clusters and pods.

    python3 -m tests.differential --pods 1000 --seed 7

NodeName is the one stock plugin left out: a pod that names its node never reaches the scheduler.
"""
