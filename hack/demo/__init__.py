"""Plays each scene under kube-scheduler alone and under Berth, on a real control plane."""
